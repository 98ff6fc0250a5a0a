// Each path lies in a square from 0 to 1, with y downwards.
const curvePoint = (score, at) => `${Math.log(data.ranks[at]) / Math.log(data.ranks.at(-1))} ${1 - score}`;
const barPoint = (length, at) => `${Math.min(Math.max(length, 0), 1)} ${(at + 0.5) / data.bars}`;
const line = (points) => (points.length ? `M${points[0]}L${points.join("L")}` : "");

function drawTypical() {
  for (const [kind, typical] of Object.entries(data.typical)) {
    for (const [name, point] of [["curve", curvePoint], ["barcode", barPoint]]) {
      const [low, median, high] = [0, 1, 2].map((which) => typical[name].map((each, at) => point(each[which], at)));
      byId(`${name}-${kind}-band`).setAttribute("d", line([...low, ...high.reverse()]));
      byId(`${name}-${kind}-median`).setAttribute("d", line(median));
    }
  }
}

function drawFigures({ curve = [], barcode = [] }) {
  byId("detail-curve").setAttribute("d", line(curve.map(curvePoint)));
  const bars = barcode.map((length, at) => line([barPoint(0, at), barPoint(length, at)]));
  byId("detail-barcode").setAttribute("d", bars.join(""));
  byId("detail-charts").hidden = !curve.length && !barcode.length;
}

"use strict";
// Text from the log only ever goes through textContent.
const data = JSON.parse(document.getElementById("data").textContent);
const dialog = document.querySelector("dialog");
const detail = (name) => document.getElementById(`detail-${name}`);

function makeSortableAndSearchable(listing) {
  const body = listing.querySelector("tbody");
  const headings = [...listing.querySelectorAll("th")];
  const search = listing.querySelector("[type=search]");
  const hardOnly = listing.querySelector("[type=checkbox]");
  const count = listing.querySelector("output");
  const more = listing.querySelector(".more");
  const rows = [...body.rows];
  const texts = new Map(rows.map((row) => [
    row,
    [...row.querySelectorAll(".text, .why")].map((cell) => cell.textContent).join(" ").toLowerCase(),
  ]));
  let limit = Number(listing.dataset.page);

  function show() {
    const words = (search?.value ?? "").toLowerCase().split(/\s+/);
    let matches = 0;
    for (const row of body.rows) {
      const wanted = words.every((word) => texts.get(row).includes(word))
        && (!hardOnly?.checked || "hard" in row.dataset);
      row.hidden = !wanted || ++matches > limit;
    }
    if (count) count.textContent = `${Math.min(matches, limit)} of ${matches} shown`;
    more.hidden = matches <= limit;
    more.textContent = `Show all ${matches}`;
  }

  function sortBy(heading) {
    const numeric = heading.classList.contains("number");
    const current = heading.getAttribute("aria-sort");
    const descending = current ? current === "ascending" : numeric;
    const compare = numeric
      ? (a, b) => a.dataset.value - b.dataset.value
      : (a, b) => a.textContent.localeCompare(b.textContent);
    const column = heading.cellIndex;
    const sign = descending ? -1 : 1;
    body.append(...[...rows].sort((a, b) => sign * compare(a.cells[column], b.cells[column])));
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    show();
  }

  headings.forEach((heading) => heading.addEventListener("click", () => sortBy(heading)));
  listing.addEventListener("input", show);
  more.addEventListener("click", () => { limit = Infinity; show(); });
  show();
}

function signalItem(code) {
  const [label, sentence, advice] = Object.hasOwn(data.signals, code) ? data.signals[code] : [code];
  const item = document.createElement("li");
  const hint = Object.assign(document.createElement("span"), { className: "note", textContent: advice ?? "" });
  item.append(sentence ?? label, " ", hint);
  return item;
}

function openQuery(row) {
  const query = data.queries[row.dataset.query];
  const [text, , searches, hard, difficulty] = [...row.cells].map((cell) => cell.textContent);
  detail("text").textContent = text;
  detail("counts").textContent = `Searches: ${searches} · Hard: ${hard} · Mean difficulty: ${difficulty}`;
  detail("signals").replaceChildren(...query.signals.map(signalItem));
  for (const name of ["missing", "hits", "indices", "lastSeen"]) {
    detail(name).textContent = query[name] || "none";
  }
  // Both paths lie over a chart's axes, in a square from 0 to 1 with y downwards.
  const points = query.curve.map((score, at) => `${data.rankPlaces[at]} ${1 - score}`);
  detail("curve").setAttribute("d", points.length ? `M${points[0]}L${points.join("L")}` : "");
  const bars = query.barcode.map((length, at) => `M0 ${(at + 0.5) / data.bars}H${Math.min(length, 1)}`);
  detail("barcode").setAttribute("d", bars.join(""));
  detail("charts").hidden = !points.length && !bars.length;
  dialog.showModal();
}

function markMissingWords(row) {
  const missing = new Set(data.queries[row.dataset.query].missing.toLowerCase().split(", "));
  const button = row.querySelector("button");
  const pieces = button.textContent.split(/([\p{L}\p{M}\p{N}_]+)/u).filter(Boolean);
  button.replaceChildren(...pieces.map((piece) => (missing.has(piece.toLowerCase())
    ? Object.assign(document.createElement("u"), { textContent: piece })
    : piece)));
}

document.querySelectorAll("#queries tbody tr").forEach(markMissingWords);
document.querySelectorAll(".listing").forEach(makeSortableAndSearchable);
document.querySelector("#queries tbody").addEventListener("click", (event) => {
  const row = event.target.closest("tr");
  if (row) openQuery(row);
});
dialog.addEventListener("click", (event) => {
  const box = dialog.getBoundingClientRect();
  const outside = event.x < box.left || event.x > box.right || event.y < box.top || event.y > box.bottom;
  if (event.target === dialog && outside) dialog.close();
});

const dialog = document.querySelector("dialog");
const detail = (name) => byId(`detail-${name}`);
const difficultyNote = (value) => (value == null ? "" : `Difficulty ${value.toFixed(2)}.`);

function showHits(side, { title, note, hits, nothing, earlier }) {
  const known = new Set(earlier?.map(([id]) => id));
  side.querySelector("h3").textContent = title;
  side.querySelector(".note").textContent = note;
  side.querySelector(".empty").textContent = hits.length ? "" : nothing;
  side.querySelector("ol").replaceChildren(...hits.map(([id, text]) => element(
    "li",
    "",
    element("bdi", "", text || id),
    earlier?.length && !known.has(id) ? element("span", "chip better", "new") : "",
    text && text !== id ? element("small", "", id) : "",
  )));
}

function showResults(details) {
  const { hits = [], after, fix, difficulties, usualTime, totalHits } = details;
  detail("after").hidden = !after?.length;
  if (after) {
    const [now, fixed] = difficulties.map(difficultyNote);
    const sought = fix ? `Searching for “${fix}”.` : "";
    showHits(detail("before"), { title: "What users get now", note: now, hits, nothing: "No results." });
    showHits(detail("after"), { title: "After the fix", note: `${sought} ${fixed}`, hits: after, earlier: hits });
    return;
  }
  const time = usualTime ? `Its usual recent search, as on ${usualTime} UTC.` : "";
  const total = totalHits ? `At least ${counted(totalHits, "document", "documents")} matched.` : "";
  const nothing = details.isEmpty ? "No results." : "The log has no hits for this search.";
  showHits(detail("before"), { title: "What users saw", note: `${time} ${total}`, hits, nothing });
}

function showFacts(query, details) {
  const emptied = details.filteredEmpty ? `, in ${counted(details.filteredEmpty, "search", "searches")}` : "";
  const facts = [
    ["Signs when hard", query.signals.map((code) => signalOf(code).sentence).join(" ")],
    ["Missing words", query.missing],
    ["Emptied by a filter on", details.filters && details.filters + emptied],
    ["Mean difficulty", query.difficulty != null && `${query.difficulty.toFixed(2)}, from 0 (easy) to 1 (hard)`],
    ["Index", details.indices],
    ["Last seen", details.lastSeen && `${details.lastSeen} UTC`],
  ].filter(([, value]) => value);
  detail("facts").replaceChildren(...facts.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]));
}

function showAdvice(query, { fixes = [], synonym }) {
  const label = query.label ? element("span", "chip", query.label) : "";
  const extras = [...fixes.slice(1).map((fix) => `Or: ${fix}`), ...(synonym ? [`Suggested synonym: ${synonym}`] : [])];
  detail("chips").replaceChildren(label, " ", changeChip(query));
  detail("action").textContent = query.action;
  detail("fixes").replaceChildren(...extras.map((text) => element("li", "", text)));
  if (detail("hint")) detail("hint").hidden = !needsFixing(query) || fixes.length > 0;
}

function showDialog({ query: key }) {
  const query = data.queries.find((each) => each.key === key);
  if (!query) {
    dialog.close();
    return;
  }
  const details = query.details ?? {};
  const counts = [counted(query.searches, "search", "searches"), `${number(query.hard)} hard`];
  if (query.empty) counts.push(`${number(query.empty)} with no results`);
  detail("text").replaceChildren(...markedText(query));
  detail("counts").textContent = counts.join(" · ");
  detail("omitted").hidden = Boolean(query.details);
  detail("results").hidden = !query.details;
  byId("copy-link").textContent = "Copy link";
  showAdvice(query, details);
  showResults(details);
  showFacts(query, details);
  drawFigures(details);
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

const closeDialog = () => go({ query: "" });

byId("close").addEventListener("click", closeDialog);
dialog.addEventListener("cancel", closeDialog);
dialog.addEventListener("pointerdown", (event) => {
  const box = dialog.getBoundingClientRect();
  if (event.x < box.left || event.x > box.right || event.y < box.top || event.y > box.bottom) closeDialog();
});
byId("copy-link").addEventListener("click", async ({ target }) => {
  try {
    await navigator.clipboard.writeText(location.href);
    target.textContent = "Copied";
  } catch {
    target.textContent = "Copy the address bar";
  }
});

const QUERY_PAGE = 15;
const queryList = document.querySelector("#queries .listing");
const ORDERS = new Map([
  ["searches", (a, b) => b.searches - a.searches],
  ["hard", (a, b) => b.hard - a.hard],
  ["difficulty", (a, b) => (b.difficulty ?? -1) - (a.difficulty ?? -1)],
  ["text", (a, b) => a.text.localeCompare(b.text)],
]);
const needsFixing = (query) => Boolean(query.group) && query.group !== "none";
const wordPlace = (key) => data.words.findIndex((word) => word.key === key);

function isShown(query, show) {
  if (show === "open") return needsFixing(query);
  if (show.startsWith("signal:")) return query.signals.includes(show.slice("signal:".length));
  return !show || show === query.group || show === query.change;
}

// A label counts only as a whole. So does a missing word, or "cat" would find every "location".
function textTest(typed) {
  const phrase = typed.toLowerCase().split(/\s+/).filter(Boolean).join(" ");
  const labelsOf = (query) => [query.label, query.change, ...query.signals.map((code) => signalOf(code).label)];
  const hasLabel = (query) => labelsOf(query).some((label) => label?.toLowerCase() === phrase);
  if (data.queries.some(hasLabel)) return (query) => hasLabel(query) || query.text.toLowerCase().includes(phrase);
  const place = wordPlace(phrase);
  if (place >= 0) return (query) => query.words.includes(place) || wordsOf(query.text).includes(phrase);
  const parts = phrase.split(" ");
  return (query) => parts.every((part) => query.text.toLowerCase().includes(part));
}

function chosenQueries({ find, show, word, sort }) {
  const hasText = textTest(find);
  const place = wordPlace(word);
  const found = data.queries.filter(
    (query) => isShown(query, show) && hasText(query) && (!word || query.words.includes(place)),
  );
  return ORDERS.has(sort) ? found.sort(ORDERS.get(sort)) : found;
}

function queryRow(query) {
  const link = element("a", "", ...markedText(query));
  // A link that can be dragged cannot be selected.
  Object.assign(link, { href: addressWith({ query: query.key }), dir: "auto", draggable: false });
  const label = query.label ? element("b", "", query.label) : "";
  return element(
    "tr",
    "",
    element("td", "text", link, " ", changeChip(query)),
    element("td", "action", label, " ", element("span", "note", query.action)),
    element("td", "number", number(query.searches)),
    element("td", "number", number(query.hard)),
  );
}

function listSentence({ find, show, word }, shown, matches) {
  const listed = data.queries.length;
  const limits = listed < data.distinctQueries
    ? ` This page lists the ${number(listed)} hardest and most frequent of ${number(data.distinctQueries)} queries.`
    : "";
  if (!listed) return "No search was logged with its text.";
  if (!matches) {
    const sought = find.trim() || word;
    const scope = show || (word && find) ? " under this filter" : "";
    return `No ${limits && "listed "}query matches${sought && ` “${sought}”`}${scope}.${limits}`;
  }
  const count = `Showing ${shown < matches ? `${shown} of ` : ""}${counted(matches, "query", "queries")}`;
  if (!word) return `${count}.${limits}`;
  const { text, all } = data.words[wordPlace(word)];
  const rest = all > matches && !find && !show ? ` The log has ${number(all - matches)} more, which are rarer.` : "";
  return `${count} whose top hits lacked “${text}”.${rest}`;
}

let listedFor = null;

function showQueries(state) {
  // Opening a query leaves the rows alone, so that the focus can return to its link.
  const choice = addressWith({ query: "" });
  if (choice !== listedFor) {
    listedFor = choice;
    const found = chosenQueries(state);
    const shown = state.all ? found : found.slice(0, QUERY_PAGE);
    for (const name of ["find", "show", "sort"]) fill(byId(name), state[name]);
    queryList.querySelector("tbody").replaceChildren(...shown.map(queryRow));
    queryList.querySelector("table").hidden = byId("download").disabled = !found.length;
    queryList.querySelector("output").textContent = listSentence(state, shown.length, found.length);
    byId("clear").hidden = !(state.find || state.show || state.word);
    const more = queryList.querySelector(".more");
    more.hidden = shown.length === found.length;
    more.textContent = `Show all ${number(found.length)}`;
  }
}

function revealQueries() {
  byId("queries").scrollIntoView();
  queryList.querySelector(".status").focus({ preventScroll: true });
}

byId("find").addEventListener("input", (event) => go({ find: event.target.value, all: "" }, "find"));
byId("show").addEventListener("change", (event) => go({ show: event.target.value, all: "" }));
byId("sort").addEventListener("change", (event) => go({ sort: event.target.value }));
byId("download").addEventListener("click", () => downloadQueries(chosenQueries(readAddress())));
queryList.querySelector(".more").addEventListener("click", () => {
  go({ all: "1" });
  focusRow(queryList.querySelector("tbody").rows[QUERY_PAGE]);
});

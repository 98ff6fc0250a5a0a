const wordBox = document.querySelector("#words input");
const filterWords = wordBox && makeSortable(document.querySelector("#words .sortable"));

function showAddress() {
  const state = readAddress();
  showQueries(state);
  showDialog(state);
  const isUnknown = state.query && !dialog.open;
  byId("unknown").textContent = isUnknown ? `This report does not list the query “${state.query}”.` : "";
  if (wordBox) {
    fill(wordBox, state.words);
    filterWords(state.words);
  }
}

function followLink(event) {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const selection = getSelection();
  if (event.detail && !selection.isCollapsed && selection.containsNode(link, true)) return;
  const section = byId(link.hash.slice(1));
  const { query, show, word } = readAddress(link.hash);
  if (section) {
    section.scrollIntoView();
    Object.assign(section, { tabIndex: -1 }).focus({ preventScroll: true });
  } else if (query) {
    go({ query });
  } else {
    go({ show, word, find: "", all: "" });
    revealQueries();
  }
}

makeSortable(byId("indices"));
wordBox?.addEventListener("input", () => go({ words: wordBox.value }, "words"));
document.addEventListener("click", followLink);
addEventListener("popstate", showAddress);
drawTypical();
showAddress();
if (["find", "show", "word", "query"].some((name) => readAddress()[name])) byId("queries").scrollIntoView();

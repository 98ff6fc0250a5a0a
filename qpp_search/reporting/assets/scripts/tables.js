const TABLE_PAGE = 10;

// For the tables that come whole in the page. It returns a function that filters by the first column.
function makeSortable(listing) {
  const body = listing.querySelector("tbody");
  const headings = [...listing.querySelectorAll("th:has(button)")];
  const status = listing.querySelector("output");
  const more = listing.querySelector(".more");
  let limit = TABLE_PAGE;
  let sought = "";

  function show() {
    let matches = 0;
    for (const row of body.rows) {
      row.hidden = !row.cells[0].textContent.toLowerCase().includes(sought) || ++matches > limit;
    }
    if (status) {
      status.textContent = matches
        ? `Showing ${Math.min(matches, limit)} of ${matches}.`
        : `None of the ${body.rows.length} listed words holds “${sought}”.`;
    }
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
    body.append(...[...body.rows].sort((a, b) => sign * compare(a.cells[column], b.cells[column])));
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    show();
  }

  headings.forEach((heading) => heading.addEventListener("click", () => sortBy(heading)));
  more.addEventListener("click", () => {
    limit = Infinity;
    show();
    focusRow(body.querySelectorAll("tr:not([hidden])")[TABLE_PAGE]);
  });
  show();
  return (text) => {
    sought = text.trim().toLowerCase();
    show();
  };
}

// "Show all" disappears, so the focus moves to the first row that it brought.
function focusRow(row) {
  (row.querySelector("a") ?? Object.assign(row, { tabIndex: -1 })).focus();
}

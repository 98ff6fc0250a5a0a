function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  // A spreadsheet would run a formula, even one that follows a semicolon.
  const text = value.replace(/[\s\0-\x1f]+/g, " ").replace(/(^|;)(?=[ "]*[=+\-@＝＋－＠])/g, "$1'");
  return `"${text.replaceAll('"', '""')}"`;
}

function downloadQueries(queries) {
  const columns = {
    query: "text", searches: "searches", hard: "hard", zero_result: "empty", difficulty: "difficulty",
    problem: "label", action: "action", status: "status", missing_terms: "missing",
  };
  const rows = queries.map((query) => Object.values(columns).map((name) => csvCell(query[name])));
  const lines = [Object.keys(columns), ...rows].map((cells) => `${cells.join(",")}\r\n`);
  // Without the mark, Excel does not read UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: "queries.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

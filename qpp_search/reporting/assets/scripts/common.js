"use strict";
// Text from the log and from documents only ever becomes text nodes.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const counted = (count, one, many) => `${number(count)} ${count === 1 ? one : many}`;
const wordsOf = (text) => text.toLowerCase().match(/[\p{L}\p{M}\p{N}_]+/gu) ?? [];
const signalOf = (code) => (Object.hasOwn(data.signals, code) ? data.signals[code] : { label: code, sentence: code });

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function markedText(query) {
  const missing = new Set(wordsOf(query.missing));
  const pieces = query.text.split(/([\p{L}\p{M}\p{N}_]+)/u).filter(Boolean);
  return pieces.map((piece) => (missing.has(piece.toLowerCase()) ? element("u", "", piece) : piece));
}

function changeChip(query) {
  return query.status ? element("span", `chip ${query.change === "fixed" ? "better" : "worse"}`, query.status) : "";
}

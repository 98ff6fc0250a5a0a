// The address holds all that the reader has chosen, so links, Back and reloading need no more.
function readAddress(hash = location.hash) {
  const found = new URLSearchParams(hash.slice(1));
  const names = ["find", "show", "word", "sort", "all", "words", "query"];
  return Object.fromEntries(names.map((name) => [name, found.get(name) ?? ""]));
}

function addressWith(changes) {
  const chosen = Object.entries({ ...readAddress(), ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(chosen)}`;
}

// Keystrokes in one box make one step of the history.
function go(changes, typedIn = null) {
  const continues = typedIn && history.state?.typedIn === typedIn;
  history[continues ? "replaceState" : "pushState"]({ typedIn }, "", addressWith(changes));
  showAddress();
}

// Setting an equal value would move the caret.
function fill(input, value) {
  if (input.value !== value) input.value = value;
}

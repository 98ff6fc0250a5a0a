"""Mistakes of the kinds that people make when they type a query."""

import re

SHARE = 0.15  # of the queries
_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_NEIGHBOURS = {
    letter: "".join(
        other
        for down, near in enumerate(_ROWS)
        for across, other in enumerate(near)
        if abs(down - row) + abs(across - column) == 1
    )
    for row, letters in enumerate(_ROWS)
    for column, letter in enumerate(letters)
}
_SOUNDS = (
    *(("ph", "f"), ("c", "k"), ("k", "c"), ("c", "s"), ("s", "z"), ("ie", "ei"), ("y", "i")),
    *(("a", "e"), ("e", "a"), ("e", "i"), ("i", "e"), ("o", "u"), ("u", "o"), ("tion", "shun")),
)
_WORD = re.compile(r"(?<![\w-])[^\W\d_]{4,}(?![\w-])")
_GAP = re.compile(r"(?<=[^\W\d_]{2}) (?=[^\W\d_]{2})")


def mistyped(text, draw, common):
    """One mistake, or None if the text has no word for one. Longer words get more of them.

    A word is split into two `common` ones where it can be, as in "micro wave".
    """
    words = list(_WORD.finditer(text))
    if not words:
        return None
    (word,) = draw.choices(words, [len(each[0]) for each in words])
    (kind,) = draw.choices(["typo", "two typos", "join", "split"], [62, 8, 15, 15])
    if kind == "join" and (gaps := list(_GAP.finditer(text))):
        at = draw.choice(gaps).start()
        return text[:at] + text[at + 1 :]
    new = word[0]
    if kind == "split" and len(new) > 5:
        places = range(2, len(new) - 1)
        natural = [at for at in places[1:-1] if {new[:at].lower(), new[at:].lower()} <= common]
        at = draw.choice(natural or places)
        new = f"{new[:at]} {new[at:]}"
    while new.lower() == word[0].lower():
        new = _slip(new, draw)
        new = _slip(new, draw) if kind == "two typos" and len(word[0]) > 6 else new
    return text[: word.start()] + new + text[word.end() :]


def _slip(word, draw):
    at = draw.randrange(0 if draw.random() < 0.3 else 1, len(word))  # seldom the first letter
    before, letter, after = word[:at], word[at], word[at + 1 :]
    near = draw.choice(_NEIGHBOURS.get(letter.lower(), letter))
    sound, written = draw.choice([pair for pair in _SOUNDS if pair[0] in word[1:]] or [("", "")])
    slips = {
        "left out": (25, before + after),
        "swapped": (20, before + after[:1] + letter + after[1:]),
        "neighbour": (18, before + near + after),
        "doubled": (10, before + letter * 2 + after),
        "added": (7, before + letter + near + after),
        "by ear": (20, word[0] + word[1:].replace(sound, written, 1)),
    }
    weights, results = zip(*slips.values(), strict=True)
    return draw.choices(results, weights)[0]

"""A change to some words of a text, which leaves the rest as it was typed."""

import re
from dataclasses import dataclass

from qpp_search._dsl.words import UNSPACED, split_runs

_CODE = re.compile(r"[\d@_]|\w[./\\]\w")  # an article number, an address or a path
_UNSPACED = re.compile(f"[{UNSPACED}]")
_PIECE = re.compile(r"\S+")


def plain_words(text: str) -> list[str]:
    """Those that an edit may change: they are no part of a code, and spaces set them apart."""
    pieces = [piece for piece in text.split() if not _CODE.search(piece)]
    return [word for piece in pieces for word in split_runs(piece) if not _UNSPACED.search(word)]


@dataclass(frozen=True)
class Edit:
    """Both are in lower case. `old` has two words for a join, and `new` none for a drop."""

    old: str
    new: str

    def apply(self, text: str) -> str:
        """Wherever the text has the old words."""
        # A code is blanked out, so that no part of it is found.
        seen = _PIECE.sub(lambda p: "_" * len(p[0]) if _CODE.search(p[0]) else p[0], text)
        words = r"\s+".join(map(re.escape, self.old.split()))
        for found in [*re.finditer(rf"(?<!\w){words}(?!\w)", seen, re.IGNORECASE)][::-1]:
            before, after = text[: found.start()], text[found.end() :]
            if not self.new and (before.endswith("-") or after.startswith("-")):
                # One hyphen goes too, or it could read as "not".
                before, after = (before, after[1:]) if after[:1] == "-" else (before[:-1], after)
            elif not self.new:
                is_last = not after[:1].isspace()
                before, after = (before.rstrip(), after) if is_last else (before, after.lstrip())
            text = before + _cased_like(found[0], self.new) + after
        return text

    def apply_to_part(self, part: str) -> str:
        """For a piece of the text that an application seeks alone, which may be half of a join."""
        first, _, second = self.old.partition(" ")
        if second and (words := split_runs(part.lower())) in ([first], [second]):
            return Edit(first, self.new).apply(part) if words == [first] else ""
        return self.apply(part)


def _cased_like(old: str, new: str) -> str:
    if old.isupper() and len(old) > 1:
        return new.upper()
    if not old.islower() and len(letters := "".join(old.split())) == len(new.replace(" ", "")):
        cases = iter(letters)
        return "".join(c if c == " " or not next(cases).isupper() else c.upper() for c in new)
    return new.capitalize() if old[0].isupper() else new

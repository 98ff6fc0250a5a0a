"""Users' text, made fit for a terminal."""

from collections.abc import Collection, Sequence
from difflib import get_close_matches

_JOINERS = "\u200c\u200d"  # invisible, but part of the spelling in Persian and Indic scripts


def plain(text: object, width: int | None = None) -> str:
    """One line that cannot steer a terminal: control characters become spaces."""
    line = "".join(char if char.isprintable() or char in _JOINERS else " " for char in str(text))
    return line if width is None or len(line) <= width else line[: width - 3] + "..."


def suggestion(name: str, known: Collection[str]) -> str:
    """The end of an error about an unknown name."""
    near = get_close_matches(name.lower(), known, n=1)
    return f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(known)}."


def columns(rows: Sequence[Sequence[object]], right: Sequence[int] = ()) -> list[str]:
    """The rows as lines. `right` holds the positions of the columns that are right-aligned."""
    from rich.cells import cell_len  # a Chinese character is two cells wide

    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(at: int, cell: str) -> str:
        gap = " " * (widths[at] - cell_len(cell))
        return gap + cell if at in right else cell + gap

    return ["  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in cells]

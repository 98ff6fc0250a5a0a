"""Gives each click to the record, and the place on its page, that it belongs to."""

from collections.abc import Sequence
from typing import NamedTuple

from qpp_search.logs._masking import masked


class ServedPage(NamedTuple):
    """One of the records that have a query id."""

    row: int
    hits: list[str] | None  # None if a replayed record does not know them


def places_of(document: str, hits: Sequence[str]) -> list[int]:
    """From 0. The log may have masked the id, and then several hits may look alike."""
    logged = document if document in hits else masked(document)
    return [place for place, hit in enumerate(hits) if hit == logged]


def credit(
    document: str | None, place: int | None, pages: Sequence[ServedPage]
) -> tuple[int, int | None] | None:
    """The row and the place, or None if no page served the hit. The likeliest page comes first.

    The document outranks `place`, since a page may show banners or be the second one.
    """
    if document is None:
        long_enough = (p for p in pages if p.hits is None or len(p.hits) > (place or 0))
        return next(((page.row, place) for page in long_enough), None)
    served: list[tuple[int, int | None]]
    served = [(page.row, at) for page in pages for at in places_of(document, page.hits or ())]
    served = served or [(page.row, place) for page in pages if page.hits is None]
    return min(served, key=lambda found: found[1] != place, default=None)

"""One leaf of a query: what it seeks, where, and what it does to the hits."""

from dataclasses import dataclass, field
from enum import Enum, Flag, auto
from typing import NamedTuple

from qpp_search._dsl import Json

_NO_BOOST = 1e-6  # moves a score by its last digit at the most


class Role(Enum):
    """What a match does. A query inside another has the later of their roles."""

    SCORES = 0  # the better the match, the higher the score
    CONSTANT = 1  # it adds a fixed amount
    MUTE = 2  # it would score, but its boost is 0
    FILTERS = 3
    EXCLUDES = 4
    ADJUSTS = 5  # it only feeds a function, a demotion or a rescorer


class Loose(Flag):
    """The ways in which a word may match another."""

    NO = 0
    FUZZY = auto()
    PREFIX = auto()
    INFIX = auto()


class Place(NamedTuple):
    """Where a query stands in the whole."""

    role: Role = Role.SCORES
    required: bool = True  # a hit must match it, or one of its alternatives
    branches: tuple[tuple[int, int], ...] = ()  # each list of alternatives above it, and its turn
    relations: tuple[Json, ...] = ()  # the `has_child` and `has_parent` queries above it
    scorer: Json | None = None  # the query above it that gives a fixed score in its stead
    depth: int = 0
    boost: float = 1.0  # the product of those above it

    def as_role(self, role: Role) -> Place:
        """The same place, unless `role` does less."""
        return self._replace(role=role) if role.value > self.role.value else self

    def boosted(self, boost: object) -> Place:
        """Under a `boost`, which the engine also takes as a string."""
        if not isinstance(boost, str | int | float):
            return self
        place = self._replace(boost=self.boost * float(boost))
        return place.as_role(Role.MUTE) if float(boost) <= _NO_BOOST else place

    @property
    def adds_score(self) -> bool:
        """Whether a match raises a hit's score."""
        return self.role in (Role.SCORES, Role.CONSTANT)


@dataclass(slots=True, eq=False)
class Clause:
    """It seeks a text, some exact values, or neither, as a range does."""

    place: Place
    node: Json  # the query whose score it makes
    fields: tuple[str, ...]  # names or patterns; with a text, none means the default fields
    text: str | None = None
    values: tuple[str, ...] = ()
    broad: bool = False  # its kind of query is made for a search box
    spelt_out: bool = False  # its field was named inside a query string, perhaps by the user
    analyzer: str | None = None
    loose: Loose = Loose.NO
    phrase: bool = False
    by_model: bool = False  # a model reads its text, and no field is searched for the words
    leaf: Json = field(default_factory=dict)  # the query that it was read from, if any

    @property
    def may_be_typed(self) -> bool:
        """Whether it seeks a text, and is not written as a filter."""
        return self.text is not None and self.place.role.value <= Role.MUTE.value

    @property
    def matches_all(self) -> bool:
        """Whether it is a `match_all` or the like, where a hit's score would be earned."""
        return (
            self.text is None and not self.fields and self.place.required and self.place.adds_score
        )

"""What `diagnose` found out on the live index, as the report shows it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

type CauseCode = Literal["typo", "synonym", "filter", "ranking", "missing_content", "none"]

# Each cause's name, and what to do about all of its queries.
CAUSES: dict[CauseCode, tuple[str, str]] = {
    "typo": ("Typos", "Offer the correction, or search for it when the page is poor."),
    "synonym": ("Words that the index lacks", "Review the suggested synonyms, and add them."),
    "filter": ("Filters that empty the page", "Offer to lift the filter when nothing passes it."),
    "ranking": ("Ranking problems", "The content is there: change how it is matched and ranked."),
    "missing_content": ("Missing content", "Add the content, or tell users that there is none."),
    "none": ("Nothing to fix", "These find good results now."),
}


@dataclass
class ShownHit:
    """A document in a list of results."""

    id: str
    title: str


@dataclass
class Finding:
    """One query's cause, and what to do about it."""

    text: str  # as its `QuerySummary` has it
    cause: CauseCode
    action: str  # a sentence
    searches: int  # those that the cause spoilt
    difficulty: float | None  # on the live index
    before: list[ShownHit]  # the top ten as users get them
    after: list[ShownHit] = field(default_factory=list)  # the top ten that the action would bring
    fix: str | None = None  # the text that gave `after`, if it is another
    fix_difficulty: float | None = None
    word: str | None = None  # one that needs a synonym
    synonym: str | None = None  # the index's word that may mean the same
    filters: list[str] = field(default_factory=list)  # the fields to blame


@dataclass
class CauseTotal:
    """What one cause costs."""

    cause: CauseCode
    searches: int
    queries: int


@dataclass
class Diagnosis:
    """Both lists have the costliest first. `causes` leaves out "none"."""

    index: str
    checked: datetime
    from_log: bool  # else the queries came from a list, so their times mean nothing
    causes: list[CauseTotal]
    queries: list[Finding]
    masked: int  # queries that were skipped, as the log hides some of their text
    unscored: int  # queries that the index refused, or gave no verdict for

"""What a search is about: its text, and the fields whose terms stand for a document."""

from dataclasses import dataclass, field
from itertools import compress

from qpp_search._dsl.mapping import Field
from qpp_search._dsl.query import ParsedQuery, joined
from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.source import matches
from qpp_search._fetch.layout import Index, IndexLayout

MAX_TARGETS = 100
_REMEMBERED = 32


@dataclass(eq=False)
class TextField:
    """One field, as each of the indices searched maps it."""

    name: str
    places: dict[str, tuple[Field, Index]] = field(default_factory=dict)  # by index name
    key: int = 0  # equal as long as the terms and their statistics mean the same
    counted_totals: dict[str, tuple[int, int, int]] = field(default_factory=dict)  # by index name


@dataclass
class Subject:
    """What a query searches, once the mapping is known."""

    targets: list[TextField]
    is_text: list[bool]  # for each clause: whether it searches text, and is no filter in disguise
    calls_model: bool

    def text(self, parsed: ParsedQuery) -> str | None:
        """That of the clauses on text fields."""
        return joined(compress(parsed.clauses, self.is_text))


def find_subject(
    layout: IndexLayout, parsed: ParsedQuery, chosen: tuple[str, ...] | None
) -> Subject | Unavailable:
    """The fields to read: those `chosen`, else those that the query searches."""
    clauses = tuple(clause.fields for clause in parsed.clauses)
    names = (clauses, frozenset(parsed.unranked_fields), frozenset(parsed.nested))
    key = hash(names)  # so that the keys stay small
    subject: Subject | Unavailable | None = layout.subjects.get(key)
    if subject is None:
        subject = _resolve(layout, *names, chosen)
        if len(layout.subjects) >= _REMEMBERED:
            layout.subjects.clear()
        layout.subjects[key] = subject
    return subject


def _resolve(
    layout: IndexLayout,
    clauses: tuple[tuple[str, ...], ...],
    unranked: frozenset[str],
    nested: frozenset[str],
    chosen: tuple[str, ...] | None,
) -> Subject | Unavailable:
    found = {names: _targets(layout, names, nested, False) for names in dict.fromkeys(clauses)}
    searched = {name: target for each in found.values() for name, target in each.items()}
    calls_model = {
        names: any(
            matches(pattern, name)
            for index in layout.indices.values()
            for name in index.mapping.model_fields
            for pattern in names or index.default_fields
        )
        for names in (*found, *((name,) for name in unranked))
    }
    if chosen:
        searched = _targets(layout, chosen, nested, True)
    elif not searched:
        searched = _targets(layout, (), nested, False)
    if len(searched) > MAX_TARGETS:
        return Unavailable("too_large", f"text fields ({MAX_TARGETS}; choose some in `fields`)")
    # A field that is reached by its name and by an alias counts once.
    targets = {target.key: target for _, target in sorted(searched.items())}
    is_text = [
        bool(found[names]) or calls_model[names] or any(name in searched for name in names)
        for names in clauses
    ]
    return Subject(list(targets.values()), is_text, any(calls_model.values()))


def _targets(
    layout: IndexLayout, patterns: tuple[str, ...], nested: frozenset[str], keywords: bool
) -> dict[str, TextField]:
    targets: dict[str, TextField] = {}
    for index_name, index in sorted(layout.indices.items()):
        for pattern in patterns or index.default_fields:
            for name, mapped in index.mapping.find(pattern, nested, keywords).items():
                targets.setdefault(name, TextField(name)).places[index_name] = (mapped, index)
    for target in targets.values():
        target.key = hash(tuple((mapped, index.stamp) for mapped, index in target.places.values()))
    return targets

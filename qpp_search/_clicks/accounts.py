"""What became of each event and each search, and that in words."""

from dataclasses import dataclass, field

from qpp_search.inputs._text import quoted

_FEW = 0.1  # of the clicks; if no more than these join, something is likely wrong


@dataclass
class EventCounts:
    """Each click is counted in `clicks`, and in one of the figures that follow it."""

    other_actions: dict[str, int] = field(default_factory=dict)  # the events that are no clicks
    clicks: int = 0
    joined: int = 0
    repeated: int = 0
    incomplete: int = 0
    unmatched: int = 0
    not_served: int = 0


@dataclass
class SearchCounts:
    """Each search is counted in `logged`, and in one of the figures that follow it."""

    logged: int = 0
    covered: int = 0
    outside: int = 0
    without_id: int = 0
    masked_id: int = 0
    shared_id: int = 0
    duplicate: int = 0


@dataclass
class JoinExamples:
    """Ids from both sides, to show why they do not join."""

    click_id: str | None = None
    search_id: str | None = None
    clicked_document: str | None = None
    served_document: str | None = None


def left_out(events: EventCounts, searches: SearchCounts) -> list[str]:
    """A sentence for the events that do not count, and one for the searches."""
    actions = sum(events.other_actions.values())
    kinds = {
        "Events": {
            f"not clicks ({_names(events.other_actions)})": actions,
            "repeating a click": events.repeated,
            "naming no search or no hit": events.incomplete,
            "matching no search": events.unmatched,
            "on a hit that was not served": events.not_served,
        },
        "Searches": {
            "outside the time that the clicks cover": searches.outside,
            "with no id of their own": searches.without_id + searches.shared_id,
            "with an id that the log masks": searches.masked_id,
            "logged twice": searches.duplicate,
        },
    }
    return [
        f"{kind} left out: {'; '.join(told)}."
        for kind, counts in kinds.items()
        if (told := [f"{count:,} {what}" for what, count in counts.items() if count])
    ]


def why_few_join(events: EventCounts, searches: SearchCounts, ids: JoinExamples) -> str | None:
    """None if enough of the clicks joined a search."""
    if not events.clicks:
        return (
            f"no event is a click: the actions are {_names(events.other_actions)}. "
            "Name yours with --click-action."
        )
    distinct = events.clicks - events.repeated
    if events.joined > _FEW * distinct:
        return None
    some = f"only {events.joined:,}" if events.joined else "none"
    return f"{some} of the {distinct:,} clicks joined a search: {_cause(events, searches, ids)}"


def sentence(message: str) -> str:
    """An error's message, to stand alone."""
    return message[0].upper() + message[1:]


def _cause(events: EventCounts, searches: SearchCounts, ids: JoinExamples) -> str:
    if events.incomplete > events.unmatched + events.not_served:
        return "most lack a query_id, or have neither a document's id nor a position."
    if events.not_served > events.joined:
        served = quoted(ids.served_document) if ids.served_document else "none at all"
        return (
            f"they are on hits that were not served, such as {quoted(ids.clicked_document)} where "
            f"the log has {served}. If your ids come from a field, name it in "
            "ext.ubi.object_id_field."
        )
    if 2 * searches.masked_id > searches.logged:
        return "the log masks the searches' ids, which look private. Use others, or mask=False."
    if 2 * (searches.without_id + searches.shared_id) > searches.logged or not ids.search_id:
        return "most of the logged searches have no query_id of their own."
    return (
        f"they have ids such as {quoted(ids.click_id)}, and the log {quoted(ids.search_id)}. "
        "Check that both cover the same days, and that clicks carry their search's query_id."
    )


def _names(actions: dict[str, int]) -> str:
    commonest = sorted(actions, key=actions.__getitem__, reverse=True)
    return ", ".join([*map(quoted, commonest[:4]), *["..."] * (len(commonest) > 4)])

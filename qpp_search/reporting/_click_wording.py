"""The click-through in words, the same on the page and in the terminal."""

from qpp_search._clicks.accounts import left_out, sentence
from qpp_search.reporting._click_through import ClickThrough, DifficultyBand, Finding
from qpp_search.reporting._wording import counted, percent

_FINDINGS: dict[Finding, str] = {
    "fewer": "Hard searches get fewer clicks: {rates}.",
    "more": "Hard searches get more clicks: {rates}. Try qpp-search fit with these clicks.",
    "unclear": "The clicks show no clear difference: {rates}.",
    "too_few": "There are too few queries to tell whether hard searches get fewer clicks.",
}


def finding(clicks: ClickThrough) -> str:
    """Whether `hard` means anything to these users."""
    hard, others = percent(clicks.hard.query_share), percent(clicks.not_hard.query_share)
    rates = f"{hard} click-through for the average hard query, and {others} for the others"
    return _FINDINGS[clicks.finding].format(rates=rates)


def band_name(band: DifficultyBand) -> str:
    """Such as '0.2 to 0.4'."""
    return f"{band.low:.1f} to {band.high:.1f}"


def warning(clicks: ClickThrough) -> str | None:
    """Why few clicks joined, if so."""
    return clicks.warning and sentence(clicks.warning)


def notes(clicks: ClickThrough) -> list[str]:
    """What the rates count, and what they leave out."""
    joined = counted(clicks.events.joined, "click")
    covered = counted(clicks.searches.covered, "search", "searches")
    told = [f"Joined {joined} to {covered}.", *left_out(clicks.events, clicks.searches)]
    lacks = {"no results": clicks.no_results, "no verdict": clicks.no_verdict}
    if some := [f"{count:,} with {lack}" for lack, count in lacks.items() if count]:
        told.append(f"The rates also leave out {' and '.join(some)}.")
    if clicks.replayed:
        told.append(f"For {clicks.replayed:,} replayed, the clicks are older than the verdict.")
    return told

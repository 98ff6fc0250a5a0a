"""The rules that give one query its cause, from all that was tried for it."""

from dataclasses import dataclass, field

from qpp_search._diagnosis.live import LivePage
from qpp_search.reporting._diagnosis import CauseCode, Finding, ShownHit
from qpp_search.reporting._queries import QuerySummary

_MOST_WORDS = 0.6  # a hit that holds this share of them is about the query
_FEW_WORDS = 3
_SURE_GUESS = 0.25  # votes


@dataclass(eq=False)
class Case:
    """One query. A page is None if it was not needed."""

    logged: QuerySummary
    live: LivePage
    corrected: LivePage | None = None
    plain: LivePage | None = None  # with none of the application's ranking
    rest: LivePage | None = None  # without its `lacking_word`
    guess: str | None = None  # for that word,
    votes: float = 0.0
    with_guess: LivePage | None = None
    elsewhere: dict[str, str] = field(default_factory=dict)  # unknown words, and fields with them
    served: list[ShownHit] | None = None  # as logged, if the live search only stands in

    @property
    def is_as_logged(self) -> bool:
        """Whether the live search finds what users were served."""
        return list(self.logged.hit_ids) == [hit.id for hit in self.live.hits]

    def finding(self) -> Finding:
        """By the first rule that applies."""
        # With every word known, a typo is the least likely cause.
        rules = [self._filter, self._ranking, self._typo]
        if self.live.unknown:
            rules = [self._other_field, self._typo, self._filter, self._synonym, self._ranking]
        found = next(filter(None, (rule() for rule in rules)), None) or self._tie()
        if found or not (self.live.is_hard or self._is_only_half_found):
            return found or self._found("none", "Nothing: it finds good results now.", 0)
        lacks = ", ".join(f"“{word}”" for word in self.live.unknown[:3])
        why = f"No document holds {lacks}" if lacks else "No hit holds all these words"
        return self._found("missing_content", f"{why}. Add content, or say there is none.")

    def _typo(self) -> Finding | None:
        """Some word is near almost any unknown one, so the correction has to find something."""
        fixed, live = self.corrected, self.live
        if not fixed or (fixed.coverage <= live.coverage and fixed.is_hard):
            return None
        is_lost = fixed.unknown or (live.is_hard and live.coverage <= 1 / 3)
        if is_lost and fixed.coverage <= 1 / 2:
            return None
        return self._found("typo", f"Correct it to “{fixed.text}”.", after=fixed)

    def _filter(self) -> Finding | None:
        if not self._is_filtered:
            return None
        names = self.logged.filters
        action = (
            f"The text alone finds good results. Offer to lift the filter on {', '.join(names)}."
        )
        found = self._found("filter", action, self.logged.filtered_empty, self.live)
        found.before, found.filters = [], names
        return found

    @property
    def _is_filtered(self) -> bool:
        logged = self.logged
        is_found = self.live.is_good and not self._is_only_half_found
        return is_found and 0 < logged.hard <= 2 * logged.filtered_empty

    @property
    def _is_only_half_found(self) -> bool:
        """The application found nothing for a few words, and a stand-in finds only some of them."""
        return self.served == [] and self.live.coverage < 1 and len(self.live.words) <= _FEW_WORDS

    def _other_field(self) -> Finding | None:
        for word, name in self.elsewhere.items():
            action = (
                f"“{word}” is in the field {name}, which this search leaves out. Search it too."
            )
            return self._found("ranking", action)
        return None

    def _synonym(self) -> Finding | None:
        """The other words point to a document. One word alone points to too many."""
        word, rest = self.live.lacking_word, self.rest
        if not (word and rest):
            return None
        is_sure = self.votes >= _SURE_GUESS
        is_found = rest.coverage >= _MOST_WORDS or not rest.is_hard
        if not (is_found and (is_sure or round(rest.coverage * len(rest.words)) > 1)):
            return None
        guessed = (
            self.with_guess if is_sure and self.with_guess and self.with_guess.is_good else None
        )
        action = f"No document holds “{word}”. Make it a synonym of their word"
        action += f", which may be “{self.guess}”." if guessed else "."
        spoilt = None if guessed or self.live.is_hard else self.logged.hard
        found = self._found("synonym", action, spoilt, guessed or rest)
        found.word, found.synonym = word, self.guess if guessed else None
        return found

    def _ranking(self) -> Finding | None:
        live, plain = self.live, self.plain
        action = "A plain search for these words finds good results. Check the query's "
        action += "boosts, its sorting and how many words it requires."
        if self.served is not None and not (live.is_hard or self._is_only_half_found):
            found = self._found("ranking", action, after=live)
            found.before = self.served
            return found
        if live.is_hard and plain and plain.is_good and plain.hits != live.hits:
            return self._found("ranking", action, after=plain)
        return None

    def _tie(self) -> Finding | None:
        if self.live.is_hard and self.live.coverage == 1:
            action = "Hits hold all the words, but none stands out. Boost titles or phrases."
            return self._found("ranking", action)
        return None

    def _found(
        self,
        cause: CauseCode,
        action: str,
        searches: int | None = None,
        after: LivePage | None = None,
    ) -> Finding:
        searches = (self.logged.hard or self.logged.searches) if searches is None else searches
        found = Finding(
            self.logged.text, cause, action, searches, self.live.difficulty, self.live.hits
        )
        if after:
            found.after, found.fix_difficulty = after.hits, after.difficulty
            found.fix = None if after.text == self.live.text else after.text
        return found

"""Guesses which word of the index a user meant, by what stands in its place elsewhere."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from qpp_search._diagnosis.live import LivePage
from qpp_search._dsl.words import split_runs
from qpp_search._runtime.terminal import plain
from qpp_search._scoring.content_words import FUNCTION_WORDS
from qpp_search.reporting._diagnosis import Finding

_LONGEST_PATTERN = 12  # words

type Pattern = tuple[str | None, ...]  # a query's words, with a gap


def guess_synonyms(
    lacking: Mapping[str, tuple[str, LivePage]], good_texts: Iterable[str]
) -> dict[str, Counter[str]]:
    """For each query, the votes for each stand-in. Queries that lack one word pool theirs.

    `lacking` has each query's unknown word, and what the query finds without it. `good_texts` are
    other queries, which may say the same in the index's words.
    """
    fillers: defaultdict[Pattern, Counter[str]] = defaultdict(Counter)
    for words in (_words(text) for text in good_texts):
        for at in range(len(words) if len(words) <= _LONGEST_PATTERN else 0):
            fillers[_with_gap(words, at)][words[at]] += 1
    own: dict[str, Counter[str]] = {}
    by_word: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for text, (word, rest) in lacking.items():
        words = _words(text, word)
        at = words.index(word)
        own[text] = _shares(_in_its_place(words, at, rest.texts))
        own[text].update(_shares(fillers.get(_with_gap(words, at), Counter())))
        by_word[word].update(own[text])
    return {
        text: Counter({other: by_word[word][other] for other in own[text]})
        for text, (word, _) in lacking.items()
    }


def synonyms_file(findings: Iterable[Finding]) -> str:
    """In the Solr format, which both engines read. A word with no guess is only a comment."""
    by_word: defaultdict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.word:
            by_word[finding.word].append(finding)
    lines = ["# Guessed by qpp-search diagnose. Review each rule before you use it."]
    for word, same in by_word.items():
        searches = sum(each.searches for each in same)
        lines += [
            "",
            f"# Searches: {searches:,}, such as: {plain(' '.join(same[0].text.split()), 100)}",
        ]
        guess = next(filter(None, (each.synonym for each in same)), None)
        lines.append(f"{word} => {word}, {guess}" if guess else f"# {word} => {word}, ?")
    return "\n".join(lines) + "\n"


def _words(text: str, kept: str = "") -> list[str]:
    return [word for word in split_runs(text.lower()) if word == kept or word not in FUNCTION_WORDS]


def _with_gap(words: list[str], at: int) -> Pattern:
    return (*words[:at], None, *words[at + 1 :])


def _in_its_place(typed: list[str], at: int, texts: list[str]) -> Counter[str]:
    """The words that the hits have beside the same neighbours. A higher hit counts for more."""
    before, after = typed[:at][-1:], typed[at + 1 :][:1]
    votes: Counter[str] = Counter()
    for rank, words in enumerate(map(_words, texts), 1):
        best: dict[str, int] = {}
        for left, word, right in zip(["", *words], words, [*words[1:], ""], strict=False):
            fits = ([left] == before) + ([right] == after)
            if fits and word not in typed and word.isalpha() and len(word) > 1:
                best[word] = max(best.get(word, 0), fits**2)
        shared = len(set(typed) & set(words)) / len(typed)
        votes.update({word: fit * shared**2 / rank**0.5 for word, fit in best.items()})
    return votes


def _shares(votes: Counter[str]) -> Counter[str]:
    """With one vote for a word that was not seen, so that thin evidence stays weak."""
    total = votes.total() + 1
    return Counter({word: count / total for word, count in votes.items() if count})

"""Records a baseline, and compares a search with one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from qpp_search._evaluation.metrics import DEFAULT_METRIC
from qpp_search._model.embedder import EmbedderSource, load_embedder
from qpp_search._model.judge import Judge, load_judge
from qpp_search.errors import InputError, OptionError
from qpp_search.inputs._judgments import Judgments
from qpp_search.regression._asking import Asker, GateSearch
from qpp_search.regression._baseline import FIRST_TEN, Baseline, Hit, RecordedQuery
from qpp_search.regression._changes import Rerun
from qpp_search.regression._comparison import Comparison
from qpp_search.regression._documents import follow_renames, text_fields, text_of
from qpp_search.regression._measures import Referee, Statistics
from qpp_search.regression._metric import measure, usable_judgments
from qpp_search.regression._rule import decide
from qpp_search.regression._searching import IndexReader

type Progress = Callable[[Sequence[Any]], Iterable[Any]]

_UNPAGED = (
    "The baseline is from before version 0.6.0, and holds each search's first ten hits. "
    "Record it again, so that the gate sees the page that users get."
)


def record(
    client: Any,
    index: str,
    queries: Mapping[str, str] | Iterable[str],
    template: GateSearch,
    *,
    progress: Progress = iter,
) -> Baseline:
    """How the queries do today. They are texts by id, or just texts.

    `template` may also be a plain or async function of the text. It returns a search body, or what
    the application shows: ids, hits or a response.
    """
    texts = dict(queries) if isinstance(queries, Mapping) else {text: text for text in queries}
    all_text = all(isinstance(part, str) for pair in texts.items() for part in pair)
    if isinstance(queries, str) or not texts or not all_text:
        raise OptionError("queries must be a list of texts, or a mapping from text ids to texts.")
    reader = IndexReader(client, index)
    asker, sources = Asker(reader, template), reader.sample()
    if not sources:
        raise InputError(f"the index {index!r} has no documents that a search can see.")
    fields = text_fields(sources, texts.values())
    statistics = Statistics([text_of(source, fields) for source in sources])
    sample = statistics.summary(fields)
    entries = []
    for key, text in progress(sorted(texts.items())):
        ranking, frequencies = asker.page(text, fields).ranking, statistics.frequencies(text)
        referee = Referee(text, frequencies, sample)
        hits = [Hit(document.id, document.digest, document.tied) for document in ranking]
        matches = [referee.match(document) for document in ranking]
        entries.append(
            RecordedQuery(key, text, hits, referee.unmatched(ranking), matches, frequencies)
        )
    asker.check_results()
    if not any(entry.hits for entry in entries):
        raise InputError(
            f"no query found any hit in {index!r}, so nothing could get worse; "
            "check the fields that are searched, or where the ids are read."
        )
    return Baseline(sample, entries)


def compare(
    baseline: Baseline,
    client: Any,
    index: str,
    template: GateSearch,
    *,
    judgments: Judgments | None = None,
    metric: str = DEFAULT_METRIC,
    by_meaning: bool = False,
    judge: str | Judge | None = None,
    embedder: EmbedderSource | None = None,
    progress: Progress = iter,
) -> Comparison:
    """Run the baseline's queries again, and say whether the results are worse.

    With `judgments`, a clear fall in `metric` is worse, and a rise or no change clears the judged
    queries. How well the hits fit still decides for the other queries, and when a fall is unclear.
    A `judge` or an `embedder` measures that fit in place of the words. `by_meaning` says that the
    search uses vectors or a reranker, if the gate cannot see that for itself.
    """
    if judgments is not None:
        judgments = usable_judgments(baseline, judgments, metric)
    judges = [] if judge is None else [load_judge(judge)]
    judges += [] if embedder is None else [load_embedder(embedder)]
    reader, is_old = IndexReader(client, index), baseline.version == FIRST_TEN
    asker, sources = Asker(reader, template, own_paging=not is_old), reader.sample()
    fields = follow_renames(baseline.sample.fields, sources, baseline.queries.values())
    statistics = Statistics([text_of(source, fields) for source in sources])
    rerun = Rerun(asker, baseline.sample, fields, statistics, judges)
    changes = [rerun.change(entry) for entry in progress(baseline.entries)]
    asker.check_results()
    truth = None if judgments is None else measure(metric, changes, judgments)
    by_meaning |= any(query.by_meaning for query in changes)
    verdict, reason, basis = decide(changes, by_meaning, truth)
    notes = (_UNPAGED,) * (is_old and asker.has_own_page)
    return Comparison(verdict, reason, changes, truth, basis, notes)

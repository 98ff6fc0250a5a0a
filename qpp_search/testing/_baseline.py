"""The regression gate as a test: compared on each run, and recorded again on request."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from msgspec import structs

from qpp_search._evaluation.metrics import DEFAULT_METRIC
from qpp_search._model.embedder import EmbedderSource
from qpp_search._model.judge import Judge
from qpp_search.errors import InputError, OptionError
from qpp_search.inputs._judgments import Judgments, read_judgments
from qpp_search.inputs._queries import read_queries
from qpp_search.inputs._rendering import is_template_request
from qpp_search.inputs._text import File
from qpp_search.inputs.template import Template
from qpp_search.regression import Baseline, Comparison, compare, record
from qpp_search.regression._asking import GateSearch
from qpp_search.regression._baseline import FIRST_TEN
from qpp_search.regression._comparison import as_code
from qpp_search.testing._verdicts import NotedVerdict

type Search = GateSearch | Mapping[str, Any] | str | Iterable[str]


@dataclass(frozen=True)
class BaselineCheck:
    """What the fixture `qpp_baseline` gives. Call it."""

    client: Any
    folder: Path  # of the test's file; paths are relative to it
    update: bool
    report: Callable[[NotedVerdict], None]

    def __call__(
        self,
        path: File,
        *,
        index: str,
        queries: File | Mapping[str, str] | Iterable[str],
        search: Search,
        fail_on: str = "worse",
        judgments: File | Judgments | None = None,
        metric: str = DEFAULT_METRIC,
        by_meaning: bool = False,
        judge: str | Judge | None = None,
        embedder: EmbedderSource | None = None,
    ) -> Comparison:
        """Fail if the queries do worse than in the baseline at `path`.

        `queries` and `judgments` are files, or their content. `search` is what `compare` takes,
        the fields to match, or a `_search/template` request with `{{query}}` in its params.
        `fail_on="changed"` fails on any other results.
        """
        __tracebackhide__ = True
        if fail_on not in ("worse", "changed"):
            raise OptionError(f"fail_on must be 'worse' or 'changed', not {fail_on!r}.")
        file = self.folder / path
        if isinstance(queries, str | PathLike):
            queries = read_queries(self.folder / queries)
        if isinstance(judgments, str | PathLike):
            judgments = read_judgments(self.folder / judgments)
        texts = dict(queries) if isinstance(queries, Mapping) else {text: text for text in queries}
        gated = _gate_search(search)
        against = partial(
            compare,
            client=self.client,
            index=index,
            template=gated,
            judgments=judgments,
            metric=metric,
            by_meaning=by_meaning,
            judge=judge,
            embedder=embedder,
        )
        if self.update:
            self._record(path, record(self.client, index, texts, gated), against)
        # Recording a missing one unasked would pass for ever in a CI that lacks the file.
        if not file.exists():
            raise _failure(f"There is no baseline at {file}.", "To record it")
        baseline = Baseline.load(file)
        result = against(baseline)
        if not self.update or result.verdict != "unchanged":  # then the search is not steady
            self.report(_verdict(str(path), result))
        if result.verdict in ("worse", fail_on):
            raise _failure(result.table(), "To accept these results")
        if differing := set(texts.values()) ^ set(baseline.queries.values()):
            problem = f"The queries are not those of {file}: {min(differing)!r} is in only one."
            raise _failure(problem, "To record the new list")
        return result

    def _record(
        self, path: File, recorded: Baseline, against: Callable[[Baseline], Comparison]
    ) -> None:
        """Says how it differs from the one that it replaces, so that no fall is accepted unseen."""
        file, name = self.folder / path, str(path)
        try:
            old = Baseline.load(file)
            # At today's version, so that it is compared with the very page that replaces it.
            result = against(structs.replace(old, version=recorded.version))
            reason = f"{result.reason} The baseline now holds these results."
            if result.moved and old.version == FIRST_TEN:
                reason += " The old one held ten hits, whatever the search's own size was."
            verdict = _verdict(name, replace(result, reason=reason))
        except InputError as error:
            cause = f"the old one cannot be compared: {error}" if file.exists() else "it is new."
            verdict = _recorded(name, f"{len(recorded.entries)} queries were recorded; {cause}")
        file.parent.mkdir(parents=True, exist_ok=True)
        recorded.save(file)
        self.report(verdict)


def _verdict(name: str, result: Comparison) -> NotedVerdict:
    heading, _, rest = result.markdown().partition("\n")
    markdown = f"{heading}, in {as_code(name)}\n{rest}"
    table = result.table() if result.moved or result.notes else f"unchanged: {result.reason}"
    return NotedVerdict(
        baseline=name, verdict=result.verdict, reason=result.reason, table=table, markdown=markdown
    )


def _recorded(name: str, reason: str) -> NotedVerdict:
    markdown = f"### Search relevance: recorded, in {as_code(name)}\n\n{as_code(reason)}"
    return NotedVerdict(
        baseline=name,
        verdict="recorded",
        reason=reason,
        table=f"recorded: {reason}",
        markdown=markdown,
    )


def _gate_search(search: Search) -> GateSearch:
    if isinstance(search, Template) or callable(search):
        return search
    if isinstance(search, Mapping):
        if is_template_request(search):
            return Template(dict(search))
        raise OptionError(
            "search must be field names, a function from a text to a body or to results, "
            "or the body of a _search/template request."
        )
    return Template.for_fields([search] if isinstance(search, str) else list(search))


def _failure(problem: str, purpose: str) -> AssertionError:
    return AssertionError(
        f"{problem}\n\n{purpose}, run pytest with --qpp-update-baseline and commit the file."
    )

"""The regression gate as a test: compared on each run, and recorded again on request."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from qpp_search._model.embedder import EmbedderSource
from qpp_search._model.judge import Judge
from qpp_search.errors import OptionError
from qpp_search.inputs._queries import read_queries
from qpp_search.inputs._rendering import is_template_request, render
from qpp_search.inputs._text import File
from qpp_search.inputs.template import Template
from qpp_search.regression import Baseline, Comparison, compare, record

MakeBody = Callable[[str], Mapping[str, Any]]
Search = MakeBody | Mapping[str, Any] | str | Iterable[str]


@dataclass(frozen=True)
class BaselineCheck:
    """What the fixture `qpp_baseline` gives. Call it."""

    client: Any
    folder: Path  # of the test's file; paths are relative to it
    update: bool

    def __call__(
        self,
        path: File,
        *,
        index: str,
        queries: File | Mapping[str, str] | Iterable[str],
        search: Search,
        fail_on: str = "worse",
        judge: str | Judge | None = None,
        embedder: EmbedderSource | None = None,
    ) -> Comparison:
        """Fail if the queries do worse than in the baseline at `path`.

        `queries` is a file, or the texts. `search` is the application's function from a text to
        a search body or a `_search/template` request, such a request with `{{query}}` in its
        params, or the fields to match. `fail_on="changed"` fails on any other results.
        """
        __tracebackhide__ = True
        if fail_on not in ("worse", "changed"):
            raise OptionError(f"fail_on must be 'worse' or 'changed', not {fail_on!r}.")
        file, template = self.folder / path, _template(self.client, search)
        if isinstance(queries, str | PathLike):
            queries = read_queries(self.folder / queries)
        texts = dict(queries) if isinstance(queries, Mapping) else {text: text for text in queries}

        if self.update:
            recorded = record(self.client, index, texts, template)
            file.parent.mkdir(parents=True, exist_ok=True)
            recorded.save(file)
        # Recording a missing one unasked would pass for ever in a CI that lacks the file.
        if not file.exists():
            raise _failure(f"There is no baseline at {file}.", "To record it")
        baseline = Baseline.load(file)
        result = compare(baseline, self.client, index, template, judge=judge, embedder=embedder)
        if result.verdict in ("worse", fail_on):
            raise _failure(result.table(), "To accept these results")
        if differing := set(texts.values()) ^ set(baseline.queries.values()):
            problem = f"The queries are not those of {file}: {min(differing)!r} is in only one."
            raise _failure(problem, "To record the new list")
        return result


@dataclass(frozen=True, kw_only=True)
class _FunctionTemplate(Template):
    """Takes its bodies from the application's own function."""

    client: Any
    make_body: MakeBody

    def body(self, text: str, size: int = 10) -> dict[str, Any]:
        made = self.make_body(text)
        body = {**(render(self.client, made) if is_template_request(made) else made), "size": size}
        body.pop("from", None)
        return body


def _template(client: Any, search: Search) -> Template:
    if callable(search):
        return _FunctionTemplate({}, client=client, make_body=search)
    if isinstance(search, Mapping):
        if is_template_request(search):
            return Template(dict(search))
        raise OptionError(
            "search must be field names, a function from a text to a body, "
            "or the body of a _search/template request."
        )
    return Template.for_fields([search] if isinstance(search, str) else list(search))


def _failure(problem: str, purpose: str) -> AssertionError:
    return AssertionError(
        f"{problem}\n\n{purpose}, run pytest with --qpp-update-baseline and commit the file."
    )

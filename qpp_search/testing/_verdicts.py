"""Takes each baseline's verdict to pytest's summary, to JUnit and to a Markdown file."""

from collections.abc import Generator
from pathlib import Path
from typing import Any, TypedDict

import pytest

from qpp_search._runtime.files import atomic_output
from qpp_search.errors import QppError

_NOTED = pytest.StashKey[list["NotedVerdict"]]()


class NotedVerdict(TypedDict):
    """Plain data, so that it can travel from an xdist worker in the test's report."""

    baseline: str
    verdict: str
    reason: str
    table: str
    markdown: str


def note_verdict(test: pytest.Item, verdict: NotedVerdict) -> None:
    """JUnit shows a test's properties."""
    test.stash.setdefault(_NOTED, []).append(verdict)
    shown = verdict["baseline"], verdict["verdict"], verdict["reason"]
    test.user_properties += zip(("qpp_baseline", "qpp_verdict", "qpp_reason"), shown, strict=True)


class VerdictReport:
    """A pytest plugin."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._verdicts: list[tuple[str, NotedVerdict]] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        """Put what the test has noted in its report."""
        report = yield
        if noted := item.stash.get(_NOTED, None):
            report.qpp_verdicts, item.stash[_NOTED] = noted, []
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """The controller gets every worker's reports."""
        self._verdicts += [(report.nodeid, each) for each in getattr(report, "qpp_verdicts", ())]

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        """One that is not `unchanged` has its queries listed."""
        if self._verdicts:
            terminalreporter.section("search relevance")
        for test, verdict in sorted(self._verdicts, key=lambda pair: pair[0]):
            terminalreporter.line(f"{verdict['baseline']} ({test})", bold=True)
            terminalreporter.line(verdict["table"])

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """The file is written even with no verdict, so that an earlier run's is never posted."""
        path = self._config.getoption("--qpp-markdown")
        if not path or hasattr(self._config, "workerinput"):
            return
        parts = [verdict["markdown"] for _, verdict in sorted(self._verdicts, key=lambda p: p[0])]
        text = "\n\n".join(parts) or "No test reached a verdict on search relevance."
        target = Path(self._config.invocation_params.dir, path)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with atomic_output(target) as draft:
                draft.write_text(f"{text}\n", encoding="utf-8", errors="backslashreplace")
        except (OSError, QppError) as error:
            session.exitstatus = pytest.ExitCode.USAGE_ERROR
            self._config.get_terminal_writer().line(f"\n--qpp-markdown: {error}", red=True)

"""The app's calls and our extra requests for them, as rounds of HTTP that a driver carries out."""

import logging
from collections.abc import Generator

from qpp_search.adapters.calls import AppCall, Http
from qpp_search.engine.reasons import Unavailable
from qpp_search.engine.search import Search, split_call
from qpp_search.engine.steps import Call, Json, Reply, Request, Steps, VectorCall, together
from qpp_search.engine.wire import HttpReply, pack
from qpp_search.pipeline.conclusion import conclude, empty_block
from qpp_search.pipeline.inquiry import Inquiry
from qpp_search.pipeline.memory import Memory
from qpp_search.pipeline.options import Options
from qpp_search.pipeline.prediction import Prediction
from qpp_search.pipeline.restraint import STRAIN, Restraint

_logged: set[type] = set()


def responses_in(body: object, url: str) -> list[Json]:
    """The search responses in the reply to a call."""
    multi = url.partition("?")[0].rstrip("/").endswith("/_msearch")
    items = body.get("responses", []) if multi and isinstance(body, dict) else [body]
    return [item for item in items if isinstance(item, dict)]


class Exchange:
    """Calls of one identity. A driver sends each of `rounds`, the first beside the app's."""

    def __init__(
        self, calls: list[AppCall], options: Options, memory: Memory, restraint: Restraint | None
    ) -> None:
        self.calls = calls
        self._options = options
        self._restraint = restraint
        self._identity = calls[0].identity
        self._inquiries = [
            [Inquiry(search, self._identity, options, memory) for search in _searches(call)]
            for call in calls
        ]
        self._predictions: list[Prediction] = []
        self._admitted: bool | None = None
        self._strain: str | None = None

    def serve(self, bodies: list[object]) -> None:
        """Take the replies to the app's calls."""
        for call, inquiries, body in zip(self.calls, self._inquiries, bodies, strict=True):
            responses = responses_in(body, call.path)
            if len(responses) != len(inquiries):  # `filter_path` can drop items: which is unknown
                responses = [{"error": None}] * len(inquiries)
            for inquiry, response in zip(inquiries, responses, strict=True):
                inquiry.response = response

    def rounds(self) -> Generator[list[Http], list[HttpReply], None]:
        steps = together(_contained(inquiry) for each in self._inquiries for inquiry in each)
        replies: list[Reply] | None = None
        while True:
            try:
                requests = steps.send(replies)  # type: ignore[arg-type]
            except StopIteration:
                break
            answers = {id(r): reason for r in requests if (reason := self._reason_not_to(r))}
            parcels = pack([request for request in requests if id(request) not in answers])
            received = yield [parcel.http for parcel in parcels]
            for parcel, reply in zip(parcels, received, strict=True):
                rejected = isinstance(reply, tuple) and reply[0] >= 300
                for request, answer in zip(parcel.requests, parcel.open(reply), strict=True):
                    answers[id(request)] = answer  # type: ignore[assignment]
                    if isinstance(answer, Unavailable):
                        self._learn(request, answer, rejected)
            replies = [answers[id(request)] for request in requests]
        if self._restraint and self._admitted:
            self._restraint.report(self._strain)

    def abandon(self, error: BaseException) -> None:
        """The app's own call failed. If that was from strain, it counts as ours would."""
        status = getattr(error, "status_code", None)
        if self._restraint and (
            status in (429, "N/A", "TIMEOUT") or "Timeout" in type(error).__name__
        ):
            self._restraint.report("overloaded" if status == 429 else "connection")

    def fail(self, problem: Unavailable) -> None:
        for inquiries in self._inquiries:
            for inquiry in inquiries:
                inquiry.found.problems.insert(0, problem)

    def predictions(self) -> list[Prediction]:
        self._predictions = self._predictions or [
            self._prediction(inquiry, call)
            for call, inquiries in zip(self.calls, self._inquiries, strict=True)
            for inquiry in inquiries
        ]
        return self._predictions

    def _prediction(self, inquiry: Inquiry, call: AppCall) -> Prediction:
        try:
            return conclude(inquiry, self._options, call.timestamp)
        except Exception as error:
            block = empty_block(self._options, "error", internal_error(error))
            return Prediction(block, call.timestamp, inquiry.search.index, None, {}, [], None)

    def _reason_not_to(self, request: Request) -> Unavailable | None:
        if self._restraint is None:
            return None
        if refusal := self._restraint.refusal(self._identity, request):
            return refusal
        if self._admitted is None:
            self._admitted = self._restraint.admit()
        if self._strain == "overloaded" or not self._admitted:
            return Unavailable("backing_off")
        return None

    def _learn(self, request: Request, problem: Unavailable, rejected: bool) -> None:
        if problem.code in STRAIN and self._strain != "overloaded":
            self._strain = problem.code
        # A search may be rejected for its query alone, and a layout remembers its own refusals.
        optional = isinstance(request, VectorCall) or (isinstance(request, Call) and request.body)
        lasting = problem.code == "forbidden" or (
            problem.code == "unsupported" and rejected and optional
        )
        if lasting and self._restraint:
            self._restraint.refuse(self._identity, request, problem)


def _searches(call: AppCall) -> list[Search]:
    try:
        return list(split_call(call.path, call.params, call.body))
    except (ValueError, AttributeError):
        return []  # an `_msearch` that the engine will refuse too


def _contained(inquiry: Inquiry) -> Steps[None]:
    try:
        yield from inquiry.run()
    except Exception as error:
        inquiry.found.problems.insert(0, internal_error(error))


def internal_error(error: Exception) -> Unavailable:
    """A fault of ours. It is logged once for each kind, and never reaches the app."""
    if type(error) not in _logged:
        _logged.add(type(error))
        logging.getLogger("qpp_search").warning("A prediction failed.", exc_info=error)
    return Unavailable("internal_error", type(error).__name__)

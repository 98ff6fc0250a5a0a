"""The app's calls and our extra requests for them, as rounds of HTTP that a driver carries out."""

import logging
import math
import time
from collections.abc import Generator

from qpp_search.adapters.calls import AppCall, Http
from qpp_search.engine.reasons import STRAIN, Unavailable
from qpp_search.engine.search import Search, responses_in, split_call
from qpp_search.engine.steps import Call, Reply, Request, Steps, VectorCall, together
from qpp_search.engine.wire import HttpReply, pack
from qpp_search.pipeline.conclusion import conclude, empty_block
from qpp_search.pipeline.inquiry import Inquiry
from qpp_search.pipeline.memory import Memory
from qpp_search.pipeline.options import Options
from qpp_search.pipeline.prediction import Prediction
from qpp_search.pipeline.restraint import Restraint

_GRACE = 0.03  # past the deadline, for the arithmetic on what has arrived
_QUICK_HITS = 200  # more take long enough to belong outside an event loop

_logged: set[type] = set()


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
        self._all = [
            (call, inquiry)
            for call, inquiries in zip(calls, self._inquiries, strict=True)
            for inquiry in inquiries
        ]
        self._predictions: list[Prediction] = []
        self._served, self._ends = time.monotonic(), math.inf
        self._admitted: bool | None = None
        self._strain: str | None = None

    @property
    def is_slow(self) -> bool:
        """Whether `predictions` may take more than a few milliseconds."""
        hits = sum(inquiry.head.hit_depth for _, inquiry in self._all)
        return self._options.judge is not None or hits > _QUICK_HITS

    def serve(self, bodies: list[object], ends: float = math.inf) -> None:
        """Take the replies to the app's calls, and the time at which the deadline passes."""
        self._served, self._ends = time.monotonic(), ends + _GRACE
        for call, inquiries, body in zip(self.calls, self._inquiries, bodies, strict=True):
            responses = responses_in(body, call.path)
            if len(responses) != len(inquiries):  # `filter_path` can drop items: which is unknown
                responses = [{"error": None}] * len(inquiries)
            for inquiry, response in zip(inquiries, responses, strict=True):
                inquiry.head.response = response

    def rounds(self) -> Generator[list[Http], list[HttpReply], None]:
        steps = together(self._contained(inquiry) for _, inquiry in self._all)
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
        for _, inquiry in self._all:
            inquiry.found.problems.insert(0, problem)

    def predictions(self) -> list[Prediction]:
        if not self._predictions:
            for call, inquiry in self._all:
                self._predictions.append(self._prediction(inquiry, call))
            took = round((time.monotonic() - self._served) * 1000, 3)
            for prediction in self._predictions:
                prediction.block["took_ms"] = took
        return self._predictions

    def _prediction(self, inquiry: Inquiry, call: AppCall) -> Prediction:
        problem = None
        # The first is always worked out: it is one search's arithmetic, on what has been paid for.
        if self._predictions and not self._options.judge and time.monotonic() > self._ends:
            problem = Unavailable("deadline", "whole")
        try:
            return conclude(inquiry, self._options, call.timestamp, problem)
        except Exception as error:
            block = empty_block(self._options, "error", internal_error(error))
            return Prediction(block, call.timestamp, inquiry.search.index, None, {}, [], None)

    def _contained(self, inquiry: Inquiry) -> Steps[None]:
        """The inquiry's steps, which a fault of ours ends, and in a batch so does the deadline."""
        steps, replies = inquiry.run(), None
        batch = len(self.calls) > 1 or len(self._inquiries[0]) > 1
        try:
            while not (batch and replies is not None and time.monotonic() > self._ends):
                replies = yield steps.send(replies)  # type: ignore[arg-type]
            inquiry.found.problems.insert(0, Unavailable("deadline", "whole"))
        except StopIteration:
            pass
        except Exception as error:
            inquiry.found.problems.insert(0, internal_error(error))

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


def internal_error(error: Exception) -> Unavailable:
    """A fault of ours. It is logged once for each kind, and never reaches the app."""
    if type(error) not in _logged:
        _logged.add(type(error))
        logging.getLogger("qpp_search").warning("A prediction failed.", exc_info=error)
    return Unavailable("internal_error", type(error).__name__)

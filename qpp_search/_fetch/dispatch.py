"""Turns steps into rounds of HTTP, less what the circuit breaker holds back."""

from typing import Any

from qpp_search._dsl.reasons import STRAIN, Unavailable
from qpp_search._fetch.circuit_breaker import CircuitBreaker
from qpp_search._fetch.steps import Call, Request, Steps, VectorCall
from qpp_search._fetch.wire import pack
from qpp_search._sending.run import Rounds


class Dispatch:
    """The extra requests of one identity's call. The breaker hears how they went, once."""

    def __init__(
        self,
        identity: bytes,
        breaker: CircuitBreaker | None,
        hold: Unavailable | None,
        admitted: bool,
        is_extra: bool,
    ) -> None:
        """With `hold`, every request fails for that reason. `admitted` ones ignore a pause.

        Extra ones have only the time that a verdict left, so being late shows no strain.
        """
        self._is_extra = is_extra
        self._identity = identity
        self._breaker = breaker
        self._hold = hold
        self._admitted: bool | None = admitted or None  # None until the breaker is asked
        self._strain: str | None = None

    def rounds(self, steps: Steps[Any]) -> Rounds:
        """Each round of `steps`, packed into as few HTTP requests as it can be."""
        replies: Any = None
        while True:
            try:
                requests = steps.send(replies)
            except StopIteration:
                break
            answers: dict[int, Any] = {
                id(request): reason for request in requests if (reason := self._held_back(request))
            }
            parcels = pack([request for request in requests if id(request) not in answers])
            received = yield [parcel.http for parcel in parcels]
            for parcel, reply in zip(parcels, received, strict=True):
                rejected = isinstance(reply, tuple) and reply[0] >= 300
                for request, answer in zip(parcel.requests, parcel.open(reply), strict=True):
                    answers[id(request)] = answer
                    if isinstance(answer, Unavailable):
                        self._learn(request, answer, rejected)
            replies = [answers[id(request)] for request in requests]
        is_telling = not self._is_extra or self._strain not in (None, "deadline")
        if self._breaker and self._admitted and is_telling:
            self._breaker.report(self._identity, self._strain)

    def _held_back(self, request: Request) -> Unavailable | None:
        if self._hold or self._breaker is None:
            return self._hold
        if refusal := self._breaker.refusal(self._identity, request):
            return refusal
        if self._admitted is None:
            self._admitted = self._breaker.admit(self._identity)
        if self._strain == "overloaded" or not self._admitted:
            return Unavailable("backing_off")
        return None

    def _learn(self, request: Request, problem: Unavailable, rejected: bool) -> None:
        if problem.code in STRAIN and self._strain != "overloaded":
            self._strain = problem.code
        # A search may be rejected for its query alone, and a layout remembers its own refusals.
        has_own_body = isinstance(request, Call) and request.body and not request.may_be_bad
        optional = isinstance(request, VectorCall) or has_own_body
        lasting = ("forbidden", "unsupported") if rejected and optional else ("forbidden",)
        if self._breaker and problem.code in lasting:
            self._breaker.refuse(self._identity, request, problem)

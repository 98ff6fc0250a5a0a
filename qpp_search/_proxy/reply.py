"""The engine's JSON reply to a search. Blocks are spliced in, so no other byte of it changes."""

import json
from collections.abc import Iterator

import msgspec

from qpp_search._dsl import Json
from qpp_search._dsl.endpoints import responses_in
from qpp_search._dsl.reasons import Unavailable
from qpp_search._prediction import Prediction
from qpp_search._proxy.coding import compressed, decompressed
from qpp_search._proxy.headers import Headers, header


class _Items(msgspec.Struct):
    """The reply to an `_msearch`, with each response as the engine wrote it."""

    responses: list[msgspec.Raw]


class SearchReply:
    """`parsed` is for the scorer, which puts a block in each of its responses."""

    def __init__(self, path: str, headers: Headers, body: bytes) -> None:
        """Raises `Unavailable` if it cannot be read."""
        if b"json" not in header(headers, b"content-type").lower():
            raise Unavailable("unreadable_request")
        self._headers = headers
        self._text = decompressed(body, headers)
        try:
            self.parsed = _parse(self._text)
            self._responses: list[Json] = responses_in(self.parsed, path)
        except ValueError, TypeError, RecursionError:
            raise Unavailable("unreadable_request") from None
        if any("qpp" in response for response in self._responses):  # behind us is another proxy
            raise Unavailable("other_api")

    @property
    def blocks(self) -> list[Prediction]:
        """Those that the scorer has given."""
        return [response["qpp"] for response in self._responses if "qpp" in response]

    def with_blocks(self) -> bytes:
        """The body, compressed as it came."""
        text, parts, done = self._text, [], 0
        for response, end in zip(self._responses, self._ends(), strict=True):
            cut = end - 1
            while text[cut - 1] in b" \t\r\n":
                cut -= 1
            comma = b"" if len(response) == 1 else b","
            parts += [text[done:cut], comma, _member(response["qpp"], text[cut : end - 1])]
            done = cut
        return compressed(b"".join([*parts, text[done:]]), self._headers)

    def _ends(self) -> Iterator[int]:
        """The offset just past each response's closing brace."""
        if self._responses[0] is self.parsed:
            yield self._text.rindex(b"}") + 1
            return
        # Only offsets matter here, so surrogates, which may be lone, become other escapes.
        text, end = self._text.replace(rb"\ud", rb"\u0").replace(rb"\uD", rb"\u0"), 0
        for item in map(bytes, msgspec.json.decode(text, type=_Items).responses):
            end = text.index(item, end) + len(item)
            yield end


def _parse(text: bytes) -> object:
    try:
        return msgspec.json.decode(text)
    except ValueError:  # a document may hold a lone surrogate, or a number out of range
        return json.loads(text)


def _member(block: Prediction, before_brace: bytes) -> bytes:
    """Indented if the brace that follows it is, as under `pretty`."""
    encoded = msgspec.json.encode(block)
    if not before_brace:
        return b'"qpp":' + encoded
    return (b'\n"qpp" : ' + msgspec.json.format(encoded)).replace(b"\n", before_brace + b"  ")

"""Compressed bodies, by their `Content-Encoding`."""

import zlib

from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.search import MAX_BODY_BYTES
from qpp_search._proxy.headers import Headers, header

_WINDOW_BITS = {b"gzip": 31, b"x-gzip": 31, b"deflate": 15}  # by which zlib names each format
_FASTEST = 1


def decompressed(body: bytes, headers: Headers) -> bytes:
    """Raises `Unavailable` if it is damaged, in an unknown coding, or too large once unpacked."""
    if coding := _coding(headers):
        try:
            unpacker = zlib.decompressobj(_WINDOW_BITS[coding])
            body = unpacker.decompress(body, MAX_BODY_BYTES + 1)
        except KeyError, zlib.error:
            raise Unavailable("unreadable_request") from None
        if len(body) <= MAX_BODY_BYTES and (unpacker.unused_data or not unpacker.eof):
            raise Unavailable("unreadable_request")
    if len(body) > MAX_BODY_BYTES:
        raise Unavailable("too_large", "the size of a request or a reply (10 MB)")
    return body


def compressed(body: bytes, headers: Headers) -> bytes:
    """The reverse of `decompressed`."""
    coding = _coding(headers)
    return zlib.compress(body, _FASTEST, _WINDOW_BITS[coding]) if coding else body


def _coding(headers: Headers) -> bytes:
    return header(headers, b"content-encoding").lower().removeprefix(b"identity")

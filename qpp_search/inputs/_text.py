"""A user's file as lines or as JSON, gzipped or not, within limits."""

import codecs
import gzip
import io
import json
import os
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from qpp_search.errors import InputError

type File = str | os.PathLike[str]

MAX_LINE = 32_000_000  # characters; a JSON export may be a single line
MAX_FILE = 256_000_000
_CHUNK = 1 << 20
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)  # Matomo's exports start with one
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode


def read_lines(path: File, limit: float = MAX_FILE) -> Iterator[str]:
    """The lines, without their ends. The file is read once, so it may be a pipe."""
    return chain.from_iterable(_batches(path, limit))


def parse_json(text: str, path: File, line: int = 1) -> Any:
    """Numbers stay as written, since one may be an id. `line` is where the text starts."""
    try:
        return _decode(text)
    except (json.JSONDecodeError, RecursionError) as error:
        raise json_error(error, path, line) from None


def json_error(error: Exception, path: File, line: int = 1) -> InputError:
    """The error for JSON that starts at `line` and could not be parsed."""
    if isinstance(error, json.JSONDecodeError):
        return at_line(path, line + error.lineno - 1, f"this is not valid JSON ({error.msg})")
    return at_line(path, line, "this JSON is nested too deeply, or a number in it is too long")


def json_values(lines: Iterable[str], path: File) -> Iterator[tuple[int, Any]]:
    """The file's one JSON value, or that of each line, with its line number."""
    numbered = enumerate(lines, 1)
    first = True
    for number, line in numbered:
        if not line.strip():
            continue
        try:
            value = parse_json(line, path, number)
        except InputError:
            if not first:
                raise
            whole = chain([line], (rest for _, rest in numbered))
            value = parse_json(_joined(whole, path, number), path, number)
        first = False
        yield number, value


def _joined(lines: Iterable[str], path: File, start: int) -> str:
    kept, size = [], 0
    for line in lines:
        kept.append(line)
        if (size := size + len(line)) > MAX_FILE:
            raise at_line(path, start, f"this JSON does not end within {MAX_FILE:,} characters")
    return "\n".join(kept)


def at_line(path: File, line: int, problem: str) -> InputError:
    """An error that names the file and the line."""
    return InputError(f"{path}, line {line}: {problem}.")


def quoted(value: object) -> str:
    """Short enough for a message."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def _declared_encoding(raw: io.BufferedReader) -> str:
    return "utf-16" if raw.peek(2).startswith(_UTF16_MARKS) else "utf-8-sig"


def _batches(path: File, limit: float) -> Iterator[list[str]]:
    opener: Any = gzip.open if os.fspath(path).lower().endswith(".gz") else open
    rest, size, blank = "", 0, True
    try:
        with opener(path, "rb") as raw, io.TextIOWrapper(raw, _declared_encoding(raw)) as file:
            while chunk := file.read(_CHUNK):
                size += len(chunk)
                blank = blank and chunk.isspace()
                lines = (rest + chunk).split("\n")
                if "\0" in chunk:
                    raise UnicodeError
                if len(lines[0]) > MAX_LINE:
                    raise InputError(f"{path} has a line of over {MAX_LINE:,} characters.")
                if size > limit:
                    raise InputError(f"{path} is over the limit of {limit:,} characters.")
                rest = lines.pop()
                yield lines
    except UnicodeError:
        raise InputError(
            f"{path} is not UTF-8 text; save it as UTF-8, or name it .gz if it is gzipped."
        ) from None
    except gzip.BadGzipFile, EOFError, zlib.error:
        raise InputError(f"{path} is not a whole gzip file.") from None
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    if blank:
        raise InputError(f"{path} is empty.")
    yield [rest]

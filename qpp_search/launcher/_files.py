"""Files for an engine's config folder, such as a list of synonyms."""

from collections.abc import Mapping
from pathlib import PurePosixPath

from qpp_search.errors import OptionError

type Files = Mapping[str, str | bytes]  # the content of each, by its path in that folder


def checked_files(files: Files | None) -> dict[str, bytes]:
    """The same, as bytes. No path may lead out of the folder."""
    for path in map(PurePosixPath, files or {}):
        if path.is_absolute() or ".." in path.parts or not path.parts:
            raise OptionError(f"files takes paths inside the config folder, not {str(path)!r}.")
    return {
        path: content.encode() if isinstance(content, str) else content
        for path, content in (files or {}).items()
    }

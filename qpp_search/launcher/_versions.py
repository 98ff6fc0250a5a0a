"""Which OpenSearch release to start."""

import os
import re

from qpp_search.errors import OptionError

VERSION_VARIABLE = "QPP_SEARCH_TEST_VERSION"
# Each is both on conda-forge and on Docker Hub.
RELEASES = {"3.5": "3.5.0", "2.19": "2.19.1"}
DEFAULT_VERSION = "3.5"


def release(version: str | None = None) -> str:
    """The full release number for `version`, else for the variable, else for the default."""
    wanted = version or os.environ.get(VERSION_VARIABLE, "").strip() or DEFAULT_VERSION
    full = RELEASES.get(wanted, wanted)
    if not re.fullmatch(r"[0-9]+\.[0-9]+\.[0-9]+", full):
        raise OptionError(
            f"{'version' if version else VERSION_VARIABLE} must be {', '.join(RELEASES)} or a "
            f"full release number such as {RELEASES[DEFAULT_VERSION]}, not {wanted!r}."
        )
    return full

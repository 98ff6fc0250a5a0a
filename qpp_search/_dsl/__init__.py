"""Reads requests, replies and mappings. Nothing here does I/O."""

from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]

"""Reads requests, replies and mappings. Nothing here does I/O."""

from typing import Any

type Json = dict[str, Any]

"""Assertions for tests of a search. The fixtures come from the pytest plugin in `plugin`."""

from qpp_search.testing._assertions import assert_easy, assert_finds, assert_hard

__all__ = ["assert_easy", "assert_finds", "assert_hard"]

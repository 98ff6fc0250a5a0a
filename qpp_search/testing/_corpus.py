"""An index that is built once for a whole test run."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pytest

from qpp_search.errors import OptionError
from qpp_search.inputs._collection import create_index
from qpp_search.testing._index import NO_FIELDS, delete_indices, fill
from qpp_search.testing._shared import BUILD, READY, WAIT, SharedRun

_POLL = 0.1
_SKIPPED = "skipped: "


@dataclass(frozen=True)
class Corpora:
    """What the fixture `qpp_corpus` gives. Call it."""

    client: Any
    run: SharedRun

    def __call__(
        self,
        name: str,
        documents: Iterable[Mapping[str, Any]] | None = None,
        mappings: Mapping[str, Any] | None = None,
        settings: Mapping[str, Any] | None = None,
        *,
        build: Callable[[str], object] | None = None,
    ) -> str:
        """The name of the corpus's index. Only the first call for each `name` builds it.

        Give `documents`, as to `qpp_index`. Or give `build`, which is called with the index's name
        and must create and fill it.
        """
        if (documents is None) == (build is None) or (build and (mappings or settings)):
            raise OptionError("give either documents, with any mappings and settings, or build.")
        while (claimed := self.run.claim(name))[1] == WAIT:
            time.sleep(_POLL)
        index, state = claimed
        if state == READY:
            return index
        if state.startswith(_SKIPPED):
            pytest.skip(state.removeprefix(_SKIPPED))
        if state != BUILD:
            pytest.fail(f"The corpus {name!r} could not be built: {state}", pytrace=False)
        try:
            delete_indices(self.client, index)  # what a worker left that died while building
            if build:
                build(index)
            else:
                create_index(self.client, index, settings, mappings or NO_FIELDS)
                fill(self.client, index, documents or ())
            if not self.client.indices.refresh(index=f"{index}*")["_shards"]["total"]:
                raise OptionError("build must create an index or alias of the name it is given.")
        except pytest.skip.Exception as skip:
            self.run.finish(name, f"{_SKIPPED}{skip}")
            raise
        except BaseException as error:
            self.run.finish(name, repr(error))
            raise
        self.run.finish(name, READY)
        return index

"""Hands each search's record to the log and to `on_prediction`."""

import logging
import threading
from contextlib import nullcontext

from qpp_search._scoring.options import Options
from qpp_search._scoring.record import make_record
from qpp_search._scoring.result import ScoredSearch
from qpp_search.logs._log import Log


class Publisher:
    """The log and the callback of one client in one process."""

    def __init__(self, options: Options) -> None:
        self.log = Log(options.sinks)
        self.callback_failures = 0
        self._options = options
        # In background mode the callback need not be safe across threads.
        self._turn = threading.Lock() if options.background else nullcontext()

    def publish(self, scored: list[ScoredSearch]) -> None:
        """It waits for the callback, and for no sink."""
        options = self._options
        for search in scored if options.makes_records else ():
            record = make_record(search, options.redact, options.mask)
            self.log.add(record)
            try:
                if options.on_prediction:
                    with self._turn:
                        options.on_prediction(record)
            except Exception:
                self.callback_failures += 1
                if self.callback_failures == 1:
                    logging.getLogger("qpp_search").warning(
                        "on_prediction raised. Further failures are only counted.", exc_info=True
                    )

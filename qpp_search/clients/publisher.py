"""Hands each prediction's record to the log and to `on_prediction`."""

import logging

from qpp_search.clients.settings import Settings
from qpp_search.logs.log import Log
from qpp_search.logs.record import make_record
from qpp_search.pipeline.prediction import Prediction


class Publisher:
    def __init__(self, settings: Settings) -> None:
        self.log = Log(settings.sinks)
        self.callback_failures = 0
        self._settings = settings

    def publish(self, predictions: list[Prediction]) -> None:
        settings = self._settings
        for prediction in predictions if settings.options.reports_text else ():
            record = make_record(prediction, settings.redact)
            self.log.add(record)
            try:
                if settings.on_prediction:
                    settings.on_prediction(record)
            except Exception:
                self.callback_failures += 1
                if self.callback_failures == 1:
                    logging.getLogger("qpp_search").warning(
                        "on_prediction raised. Further failures are only counted.", exc_info=True
                    )

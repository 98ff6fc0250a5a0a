"""Tells a worse search from one that only changed, with or without judgments.

record(client, "docs", queries, template).save("baseline.json")
result = compare(Baseline.load("baseline.json"), client, "docs", template)
assert result.verdict != "worse", result.table()
"""

from qpp_search.regression._baseline import Baseline
from qpp_search.regression._comparison import Comparison
from qpp_search.regression._endpoint import Endpoint
from qpp_search.regression._gate import compare, record

__all__ = ["Baseline", "Comparison", "Endpoint", "compare", "record"]

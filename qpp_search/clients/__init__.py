"""Makes the clients of opensearch-py and elasticsearch-py predict, by wrapping their transport."""

from qpp_search.clients.offline import observe
from qpp_search.clients.wrapping import counters, transport_class, wrap

__all__ = ["counters", "observe", "transport_class", "wrap"]

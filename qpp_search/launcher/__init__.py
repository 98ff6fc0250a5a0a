"""A real OpenSearch with no set-up, for the demo and for tests.

`start_engine` gives the URL of whichever engine is at hand. `start_node` always starts a local
process, for callers that choose its settings or join several into a cluster.
"""

from qpp_search.launcher._choice import start_engine
from qpp_search.launcher._node import Node, start_node

__all__ = ["Node", "start_engine", "start_node"]

"""Where `wrap(log=...)` sends its records. Implement `Sink` to send them anywhere else."""

from qpp_search.logs._file import FileSink
from qpp_search.logs._index import IndexSink, index_mappings
from qpp_search.logs._sink import LoggingSink, Sink
from qpp_search.logs._telemetry import OpenTelemetrySink

__all__ = ["FileSink", "IndexSink", "LoggingSink", "OpenTelemetrySink", "Sink", "index_mappings"]

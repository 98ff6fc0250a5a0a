"""Where `wrap(log=...)` sends its records. Implement `Sink` to send them anywhere else."""

from qpp_search.logs.file import FileSink
from qpp_search.logs.index import IndexSink, index_mappings
from qpp_search.logs.sink import LoggingSink, Sink
from qpp_search.logs.telemetry import OpenTelemetrySink

__all__ = ["FileSink", "IndexSink", "LoggingSink", "OpenTelemetrySink", "Sink", "index_mappings"]

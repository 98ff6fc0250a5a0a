"""The errors that the proxy answers itself, in the engine's format, which clients can read."""

from msgspec import json


class ProxyError(Exception):
    """`kind` is one of a few fixed names. No message holds anything of the request."""

    def __init__(self, status: int, kind: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.kind = kind

    @property
    def body(self) -> bytes:
        """The reply."""
        cause = {"type": f"qpp_{self.kind}", "reason": str(self)}
        return json.encode({"error": {"root_cause": [cause], **cause}, "status": self.status})


# The circuit breaker knows strain by "ConnectionError" or "Timeout" in an error's name.
class UpstreamConnectionError(ProxyError):
    """The engine cannot be reached, or broke off."""

    def __init__(self, cause: str) -> None:
        super().__init__(502, "upstream_failed", f"The connection to the engine failed: {cause}.")


class UpstreamTimeoutError(ProxyError):
    """The engine was silent for too long."""

    def __init__(self) -> None:
        super().__init__(504, "upstream_timeout", "The engine did not answer in time.")

"""A failed request, as one sentence that names the cause."""

import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from opensearchpy import TransportError

NOT_AN_ENGINE = "{} answers, but not as OpenSearch or Elasticsearch does; check --url."

_CONNECTION_FAULTS = {
    "certificate is not valid for": "the certificate of {} is for another host name.",
    "certificate has expired": "the certificate of {} has expired.",
    "CERTIFICATE_VERIFY_FAILED": "the certificate of {} is not trusted; give --ca-cert.",
    "WRONG_VERSION_NUMBER|record layer": "{} does not speak TLS; try http:// in --url.",
    "Failed to resolve": "the host name in {} is unknown; check --url.",
    "refused": "nothing answers at {} (connection refused); check --url.",
}


def explain(error: TransportError, address: str) -> str:
    """Why a request to `address` failed, and what to check."""
    from opensearchpy import ConnectionError, ConnectionTimeout

    if isinstance(error, ConnectionTimeout):
        return f"{address} did not answer in time; check --url, or raise --timeout."
    if isinstance(error, ConnectionError):
        text = str(error.info)
        for sign, sentence in _CONNECTION_FAULTS.items():
            if re.search(sign, text):
                return sentence.format(address)
        if "Connection aborted" in text and address.startswith("http:"):
            return f"{address} closed the connection; if it uses TLS, put https:// in --url."
        if re.search("Connection aborted|SSL|_ssl", text):
            return f"{address} broke off the TLS connection; it may need --client-cert."
        return f"the connection to {address} failed: {text}."
    cause = _root_cause(error.info)
    if error.status_code == 401:
        return f"{address} refused the login (401); check --user and --password, or the key."
    if error.status_code == 403:
        return f"{address} denied permission (403): {cause.get('reason', 'no reason given')}."
    if cause.get("type") == "index_not_found_exception":
        return f"the index {cause.get('index')!r} does not exist at {address}."
    if cause.get("type") == "index_closed_exception":
        return f"the index {cause.get('index')!r} is closed."
    reason = str(cause.get("reason")).rstrip(".")
    if reason.startswith("no handler found"):
        return f"{address} is not the root of a cluster; check the path in --url."
    if cause:
        end = "" if reason.endswith("?") else "."
        return f"the engine refused a request ({error.status_code}): {reason}{end}"
    return f"{address} answered with status {error.status_code}, not as a search engine does."


def _root_cause(info: Any) -> dict[str, Any]:
    error = info.get("error") if isinstance(info, dict) else None
    if isinstance(error, dict):
        cause: dict[str, Any] = (error.get("root_cause") or [error])[0]
        return cause
    return {"reason": error} if error else {}

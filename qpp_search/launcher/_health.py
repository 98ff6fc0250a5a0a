"""Tells whether an engine is ready."""

import re
import time
from collections.abc import Callable

from qpp_search.errors import InputError

START_SECONDS = 180
CAUSE = re.compile(r"^[\w.]*(Exception|Error)[:\[]|^(Invalid|Unrecognized) ")


def problem(url: str) -> str | None:
    """Why the engine cannot take requests, or None if it can. Never holds the URL's password."""
    from opensearchpy import OpenSearch, exceptions

    try:
        with OpenSearch(url, timeout=10, max_retries=0) as client:
            about = client.info()
    except exceptions.SSLError:
        return "its TLS certificate or handshake was refused"
    except exceptions.ConnectionError:
        return "nothing answers there"
    except exceptions.TransportError as error:
        return f"it answered HTTP {error.status_code}"
    except exceptions.SerializationError:
        about = None
    except ValueError:
        return "it is not a valid URL"
    if not isinstance(about, dict) or "version" not in about:
        return "what answers there is not a search engine"
    if about.get("cluster_uuid") == "_na_":
        return "it has not joined a cluster"
    return None


def wait_for(is_ready: Callable[[], bool]) -> None:
    """Poll until `is_ready`, which raises if the engine has died."""
    give_up = time.monotonic() + START_SECONDS
    while not is_ready():
        if time.monotonic() > give_up:
            raise InputError(f"OpenSearch did not start within {START_SECONDS} seconds.")
        time.sleep(0.1)


def exit_error(output: str) -> InputError:
    """The error for an engine that exited while starting, with the cause from its output."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    causes = [line for line in lines if CAUSE.search(line)]
    cause = causes[0] if causes else lines[-1] if lines else "it gave no reason"
    return InputError(f"OpenSearch stopped while starting: {cause[:500]}")

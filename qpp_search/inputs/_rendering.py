"""Has the engine turn the body of a `_search/template` request into a search body."""

from collections.abc import Mapping
from typing import Any

from qpp_search.errors import InputError
from qpp_search.inputs._text import quoted


def is_template_request(body: Mapping[str, Any]) -> bool:
    """Whether it is meant for `_search/template`. No search body has these keys."""
    return "query" not in body and any(key in body for key in ("id", "source", "params"))


def title(request: Mapping[str, Any]) -> str:
    """What a message calls the request's template."""
    if "id" in request and "source" not in request:
        return f"the stored template {quoted(request['id'])}"
    return "the inline template"


def render(client: Any, request: Mapping[str, Any]) -> dict[str, Any]:
    """The search that the engine would run for this request now."""
    try:
        reply = client.render_search_template(body=dict(request))
    except Exception as error:  # each client library has its own classes
        if "resource_not_found_exception" in str(error):
            raise InputError(f"{title(request)} does not exist on the cluster.") from None
        # The engine pastes the output into its reply unchecked, so the client cannot parse that.
        if "template_output" not in str(error):
            raise
        reply = {}
    reply = getattr(reply, "body", reply)  # Elasticsearch's client wraps its replies
    body = reply.get("template_output") if isinstance(reply, dict) else None
    if not isinstance(body, dict):
        raise InputError(
            f"{title(request)} does not render to a JSON object; "
            "check its quotes and commas, and that params has every value that it needs."
        )
    return body

"""`--template NAME`: a search template that the cluster stores, where no such file exists."""

import json
from typing import Any

from opensearchpy import NotFoundError, OpenSearch, TransportError

from qpp_search._cli.faults import NOT_AN_ENGINE, explain
from qpp_search._cli.output import note
from qpp_search.errors import InputError
from qpp_search.inputs._mustache import PAGING, Variables
from qpp_search.inputs.template import Template


def stored_template(client: OpenSearch, name: str) -> Template:
    """The search that it makes now, with the text in the parameter that seems meant for it."""
    variables = Variables.of(_source(client, name))
    chosen = variables.for_text()
    if chosen is None:
        found = ", ".join(variables.names) or "none"
        raise InputError(
            f"cannot tell which parameter of the stored template {name!r} takes the text "
            f"(it has {found}). {_advice(name)}"
        )
    params: dict[str, Any] = {chosen: "{{query}}"}
    params |= {key: value for key, value in PAGING.items() if key in variables.required}
    empty = [key for key in variables.required if key not in params]
    advice = _advice(name, params | dict.fromkeys(empty, "VALUE"))
    try:
        template = Template({"id": name, "params": params}).rendered(client)
    except InputError as error:
        raise InputError(f"{error} {advice}") from None
    # The choice is a guess, and the engine renders a missing value as nothing, with no error.
    caveat = f" It gets no value for {', '.join(empty)}. {advice}" if empty else ""
    note(f"The stored template {name!r} takes the text as {chosen!r}.{caveat}")
    return template


def _source(client: OpenSearch, name: str) -> str:
    no_file = f"there is no file {name!r}, and"
    try:
        reply = client.get_script(id=name)
    except NotFoundError, UnicodeError:
        raise InputError(f"{no_file} the cluster has no stored template of that name.") from None
    except TransportError as error:
        advice = f" {_advice(name)}" if error.status_code == 403 else ""
        raise InputError(
            f"{no_file} a stored template of that name cannot be read: "
            f"{explain(error, 'the cluster')}{advice}"
        ) from None
    script = reply.get("script") if isinstance(reply, dict) else None
    if not isinstance(script, dict):
        raise InputError(NOT_AN_ENGINE.format("The URL"))
    if script.get("lang") != "mustache":
        raise InputError(
            f"{no_file} the stored script of that name is {script.get('lang')}, not mustache."
        )
    return str(script.get("source"))


def _advice(name: str, params: dict[str, Any] | None = None) -> str:
    request = {"id": name, "params": params or {"PARAMETER": "{{query}}"}}
    return f"Give --template a file such as {json.dumps(request, ensure_ascii=False)}."

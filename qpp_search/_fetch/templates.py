"""Has the engine render a search template, since only it knows a stored one."""

from qpp_search._dsl.reasons import Unavailable
from qpp_search._dsl.search import Search
from qpp_search._fetch.steps import Call, Steps, ask


def render(search: Search) -> Steps[Search]:
    """The search that a template stands for."""
    call = Call("template", search.index, "/_render/template", {}, search.template, may_be_bad=True)
    body = (yield from ask(call)).get("template_output")
    if not isinstance(body, dict):
        raise Unavailable("bad_reply", "template")
    return search.rendered(body)

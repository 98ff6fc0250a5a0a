"""`qpp-search proxy`."""

import inspect
import os
import re
import sys
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import click

from qpp_search._cli.cluster import ClusterOptions, split_url
from qpp_search._cli.options import file_option, from_environment, model_options, split_names
from qpp_search._cli.output import note
from qpp_search._runtime.extras import require
from qpp_search.errors import OptionError

if TYPE_CHECKING:
    from qpp_search._proxy.app import ProxyApp

_FUNCTIONS = ("query_text", "redact", "on_prediction")
_LISTS = ("predictors", "fields", "relax")


@dataclass(frozen=True)
class _AppRecipe:
    """Plain values, from which each worker process makes its own application."""

    cluster: ClusterOptions
    timeout: float | None
    is_mirror: bool
    keywords: dict[str, Any]  # of `wrap`, with names in the place of functions

    def __call__(self) -> ProxyApp:
        from qpp_search._proxy.app import ProxyApp
        from qpp_search._proxy.upstream import Upstream

        host = split_url(self.cluster.url)[1]
        tls = self.cluster.tls()["ssl_context"] if host["use_ssl"] else None
        try:
            host["host"].encode("idna")
        except UnicodeError:
            raise OptionError("--url must look like http://localhost:9200.") from None
        upstream = Upstream(host["host"], host["port"], host["url_prefix"], tls, self.timeout)
        named = self.keywords.keys() & _FUNCTIONS
        functions = {option: _function(option, self.keywords[option]) for option in named}
        return ProxyApp(upstream, self.keywords | functions, self.is_mirror)


@click.command()
@from_environment(
    "url",
    {"default": "http://localhost:9200", "help": "The engine.  [default: http://localhost:9200]"},
)
@click.option(
    "--listen",
    default="127.0.0.1:9201",
    show_default=True,
    metavar="HOST:PORT",
    help="Where clients connect.",
)
@click.option(
    "--workers", type=click.IntRange(1, 256), default=1, help="Processes to run.  [default: 1]"
)
@click.option("--mirror", is_flag=True, help="Take only copies of searches, and answer each 202.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86_400, min_open=True),
    metavar="SECONDS",
    help="Answer 504 if the engine is silent for this long.  [default: no limit]",
)
@click.option(
    "--drain",
    type=click.IntRange(1, 86_400),
    default=25,
    metavar="SECONDS",
    help="The time that requests get to finish after SIGTERM.  [default: 25]",
)
@from_environment("ca_cert", {"metavar": "FILE", "help": "The certificate authority to trust."})
@from_environment("insecure", {"is_flag": True, "help": "Do not check the engine's certificate."})
@click.option("--predictors", metavar="A,B", help="Raw predictors to report, such as nqc,phm1@5.")
@click.option("--fields", metavar="A,B", help="The text fields that stand for a document.")
@click.option("--vector-field", metavar="NAME", help="A dense vector field, for the predictors.")
@click.option(
    "--profile",
    multiple=True,
    metavar="[PATTERN=]FILE",
    help="A profile written by calibrate or fit. Repeat it, with patterns, for several indices.",
)
@model_options
@click.option("--fixes", is_flag=True, help="Try corrections of doubtful searches.")
@click.option("--relax", metavar="A,B", help="The fields whose filters a fix may lift.")
@file_option("--log", multiple=True, help="A file to log searches in. All workers share it.")
@click.option(
    "--mask/--no-mask", default=True, help="Keep e-mails and card numbers out of the log."
)
@click.option(
    "--mode",
    type=click.Choice(["inline", "background"]),
    help="In background mode, replies get no block and do not wait.  [default: inline]",
)
@click.option("--sample", type=float, metavar="SHARE", help="Of calls to score.  [default: 1]")
@click.option(
    "--deadline",
    default="auto",
    show_default=True,
    metavar="SECONDS|auto|none",
    help="The longest wait for a prediction.",
)
@click.option("--query-text", metavar="MODULE:NAME", help="Finds the typed text in a body.")
@click.option("--redact", metavar="MODULE:NAME", help="Rewrites a query's text for the log.")
@click.option("--on-prediction", metavar="MODULE:NAME", help="Is called with each log record.")
def proxy(
    url: str,
    listen: str,
    workers: int,
    mirror: bool,
    timeout: float | None,
    drain: int,
    ca_cert: str | None,
    insecure: bool,
    **options: Any,
) -> None:
    """Give predictions to clients in any language.

    Point a client at the proxy instead of the engine. Its searches come back with a qpp block and
    X-Qpp-* headers, and all else passes through. Each caller sends its own credentials.

    \b
    Examples:
      qpp-search proxy --url http://localhost:9200 --listen 127.0.0.1:9201
      qpp-search proxy --workers 4 --log searches.jsonl --fixes
    """
    require("proxy", "httptools", "prometheus_client", "uvicorn")
    if "@" in url:
        raise OptionError("--url may hold no login: the proxy passes on each caller's own.")
    address, place = split_url(url)[0], _place(listen)
    # Files that an earlier run left there would be counted as ours.
    os.environ.pop("PROMETHEUS_MULTIPROC_DIR", None)
    from qpp_search._proxy import server

    cluster = ClusterOptions(url, ca_cert=ca_cert, insecure=insecure)
    recipe = _AppRecipe(cluster, timeout, mirror, _keywords(options))
    app = recipe()  # a bad option fails here, in one line, and not in each worker
    with server.listen(*place) as listener:
        host, port = listen.rpartition(":")[0] or place[0], listener.getsockname()[1]
        note(f"Listening on http://{host}:{port}, for {address}")
        server.serve(recipe if workers > 1 else lambda: app, listener, workers, drain)


def _place(listen: str) -> tuple[str, int]:
    found = re.fullmatch(r"(?:(?:\[(.+)\]|([^:]*)):)?([0-9]{1,5})", listen)
    if not found or int(found[3]) > 65_535:
        raise OptionError("--listen must look like 127.0.0.1:9201 or [::1]:9201.")
    return found[1] or found[2] or "127.0.0.1", int(found[3])


def _keywords(options: dict[str, Any]) -> dict[str, Any]:
    keywords = {name: value for name, value in options.items() if value not in (None, ())}
    keywords |= {name: split_names(keywords[name]) for name in keywords.keys() & _LISTS}
    if profiles := [each.rpartition("=") for each in options["profile"]]:
        keywords["profile"] = {pattern or "*": path for pattern, _, path in profiles}
    return keywords | {"deadline": _deadline(options["deadline"])}


def _deadline(value: str) -> float | str | None:
    if value.lower() in ("auto", "none"):
        return "auto" if value.lower() == "auto" else None
    try:
        return float(value)
    except ValueError:
        raise OptionError(f"--deadline must be seconds, auto or none, not {value!r}.") from None


def _function(option: str, name: str) -> object:
    flag = "--" + option.replace("_", "-")
    if "" not in sys.path:
        sys.path.append("")  # the module may be in the current folder
    try:
        found = resolve_name(name)
    except Exception as error:
        raise OptionError(f"{flag} {name} cannot be loaded: {error}.") from None
    if not callable(found) or inspect.iscoroutinefunction(found):
        raise OptionError(f"{flag} must name a plain function, as in my_module:my_function.")
    return found

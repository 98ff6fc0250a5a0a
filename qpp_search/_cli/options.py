"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from qpp_search._cli.cluster import ClusterOptions, SearchTarget

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

# Unchecked here: the readers name the cause in one sentence, where click would print the usage.
PATH = click.Path(path_type=Path, readable=False)


def file_option(*names: str, help: str, metavar: str = "FILE", **settings: Any) -> Decorator:
    """An option whose value is a path."""
    return click.option(*names, type=PATH, metavar=metavar, help=help, **settings)


json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print the result as JSON, alone on standard output."
)
profile_option = file_option("--profile", help="A profile written by calibrate or fit.")
judge_option = click.option(
    "--judge", metavar="MODEL", help="A cross-encoder that reads the top hits ('semantic' extra)."
)
embedder_option = click.option(
    "--embedder",
    metavar="MODEL",
    help="An embedding model's name or folder, to compare meanings ('embeddings' extra).",
)
embedding_cache_option = file_option(
    "--embedding-cache", help="A file that keeps the embedder's vectors between runs."
)


def model_options(command: Command) -> Command:
    """Adds the options of `wrap` that bring in a language model."""
    decorated: Command = judge_option(embedder_option(embedding_cache_option(command)))
    return decorated


def cluster_options(command: Command) -> Command:
    """Adds --url and the authentication and TLS options, as the argument `cluster`."""
    options = {
        "url": {
            "default": "http://localhost:9200",
            "help": "The cluster.  [default: http://localhost:9200]",
        },
        "user": {"help": "For basic authentication."},
        "password": {"help": "Asked for on a terminal, if left out."},
        "api_key": {"help": "An Elasticsearch API key, encoded or as id:key."},
        "token": {"help": "A bearer token."},
        "ca_cert": {"metavar": "FILE", "help": "The certificate authority to trust."},
        "client_cert": {"metavar": "FILE", "help": "A client certificate."},
        "client_key": {"metavar": "FILE", "help": "The client certificate's key."},
        "insecure": {"is_flag": True, "help": "Do not check the server's certificate."},
        "timeout": {
            "type": click.FloatRange(0, 86_400, min_open=True),
            "default": 60.0,
            "metavar": "SECONDS",
            "help": "For each request.  [default: 60]",
        },
    }

    @wraps(command)
    def grouped(**arguments: Any) -> Any:
        cluster = ClusterOptions(**{name: arguments.pop(name) for name in options})
        return command(cluster=cluster, **arguments)

    decorated: Command = grouped
    for name, settings in reversed(options.items()):
        decorated = from_environment(name, settings)(decorated)
    return decorated


def search_options(required: bool = True) -> Decorator:
    """Adds --index, --field and --template, as the argument `target`."""

    def decorate(command: Command) -> Command:
        @click.option("--index", required=required, help="An index, alias or pattern to search.")
        @click.option(
            "--field", multiple=True, help="A text field to match. Repeat it, or give title^2,text."
        )
        @file_option(
            "--template",
            metavar="FILE|ID",
            help="A search body or a _search/template request in JSON, with {{query}} where the "
            "text goes. Or the id of a stored template.",
        )
        @wraps(command)
        def grouped(
            index: str | None, field: tuple[str, ...], template: Path | None, **arguments: Any
        ) -> Any:
            return command(
                target=SearchTarget(index or "", split_names(*field), template), **arguments
            )

        return grouped

    return decorate


def split_names(*values: str) -> tuple[str, ...]:
    """The distinct names in options such as `a,b`."""
    names = (name.strip() for value in values for name in value.split(","))
    return tuple(dict.fromkeys(filter(None, names)))


def from_environment(name: str, settings: Any) -> Decorator:
    flag = "--" + name.replace("_", "-")
    return click.option(flag, envvar=f"QPP_SEARCH_{name.upper()}", show_envvar=True, **settings)

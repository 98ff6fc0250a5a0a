"""`qpp-search proxy`."""

import click


@click.command()
def proxy() -> None:
    """Give predictions to clients in any language.

    \b
    Example:
      qpp-search proxy --url http://localhost:9200 --listen 127.0.0.1:9201
    """

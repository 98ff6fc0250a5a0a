"""`qpp-search embed`: fills an embedding cache with an index's documents."""

from pathlib import Path

import click

from qpp_search._cli.cluster import ClusterOptions, SearchTarget
from qpp_search._cli.options import (
    cluster_options,
    embedder_option,
    embedding_cache_option,
    json_option,
    search_options,
)
from qpp_search._cli.output import print_json, progress, say
from qpp_search.errors import OptionError


@click.command()
@search_options()
@embedder_option
@embedding_cache_option
@json_option
@cluster_options
def embed(
    target: SearchTarget,
    embedder: str | None,
    embedding_cache: Path | None,
    as_json: bool,
    cluster: ClusterOptions,
) -> None:
    """Fill an embedding cache ahead of time.

    Give the fields or the template that the application searches. Another run embeds only the
    texts that are new.

    \b
    Example:
      qpp-search embed --index docs --field text --embedder MODEL --embedding-cache vectors.db
    """
    from qpp_search.embeddings import fill_cache

    if not (embedder and embedding_cache):
        raise OptionError("give --embedder, and the --embedding-cache to fill.")
    with cluster.connect() as client:
        filled = fill_cache(
            client,
            target.index,
            target.template(client),
            embedder=embedder,
            embedding_cache=embedding_cache,
            progress=lambda hits: progress(hits, "Embedding"),
        )
    if as_json:
        print_json(filled._asdict())
    else:
        say(f"Read {filled.documents:,} documents, and added {filled.added:,} vectors.")

"""A shop's help search. It retries a hard query with typos allowed, and admits when it is lost."""

import json
import os
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs
from wsgiref.simple_server import make_server

from opensearchpy import OpenSearch, helpers

import qpp_search

FIELDS = ["title^2", "text"]
PAGE_SIZE = 5
POPULAR = {"track-order", "return-item"}
MAX_QUERY_CHARACTERS = 200


def lines_of(name: str) -> list[str]:
    return Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()


def create_index(url: str, index: str) -> None:
    def analyzer(*extra: str) -> dict[str, Any]:
        return {"tokenizer": "standard", "filter": ["lowercase", *extra, "stop", "porter_stem"]}

    analysis = {
        "filter": {"synonyms": {"type": "synonym_graph", "synonyms": lines_of("synonyms.txt")}},
        "analyzer": {"words": analyzer(), "asked": analyzer("synonyms")},
    }
    field = {"type": "text", "analyzer": "words", "search_analyzer": "asked"}
    mappings = {"properties": {"title": field, "text": field}}
    with OpenSearch(url) as client:
        if not client.indices.exists(index=index):
            body = {"settings": {"analysis": analysis}, "mappings": mappings}
            client.indices.create(index=index, body=body)
            articles = map(json.loads, lines_of("articles.jsonl"))
            helpers.bulk(client, articles, index=index, refresh=True)


class HelpCenter:
    """A WSGI application. It answers `/?q=...`."""

    def __init__(self, url: str, index: str, log: str | Path) -> None:
        self.engine = OpenSearch(url)
        self.client = qpp_search.wrap(self.engine, log=log)
        self.index = index

    def close(self) -> None:
        self.client.close()
        self.engine.close()

    def search(self, text: str, **options: Any) -> Any:
        match = {"query": text, "fields": FIELDS, **options}
        return self.client.search(index=self.index, body={"query": {"multi_match": match}})

    def answer(self, text: str) -> dict[str, Any]:
        response, strategy = self.search(text), "exact"
        # `hard` is None if the prediction failed, and the results are then served as they are.
        if response["qpp"]["hard"]:
            response, strategy = self.search(text, fuzziness="AUTO", prefix_length=1), "fuzzy"
        if response["qpp"]["hard"]:
            return {"strategy": "contact_support", "articles": []}
        hits = sorted(response["hits"]["hits"], key=merit, reverse=True)[:PAGE_SIZE]
        return {"strategy": strategy, "articles": [{"id": h["_id"], **h["_source"]} for h in hits]}

    def __call__(self, environ: dict[str, Any], start_response: Any) -> list[bytes]:
        text = parse_qs(environ.get("QUERY_STRING", "")).get("q", [""])[0].strip()
        if 0 < len(text) <= MAX_QUERY_CHARACTERS:
            status, reply = "200 OK", self.answer(text)
        else:
            problem = f"q must have 1 to {MAX_QUERY_CHARACTERS} characters."
            status, reply = "400 Bad Request", {"error": problem}
        start_response(status, [("Content-Type", "application/json")])
        return [json.dumps(reply).encode()]


def merit(hit: dict[str, Any]) -> float:
    return hit["_score"] * (1.1 if hit["_id"] in POPULAR else 1)


def main() -> None:
    url, index = os.environ.get("QPP_SEARCH_URL", "http://localhost:9200"), "help-center-example"
    create_index(url, index)
    with (
        suppress(KeyboardInterrupt),
        closing(HelpCenter(url, index, "searches.jsonl")) as application,
        make_server("127.0.0.1", int(os.environ.get("PORT", 8000)), application) as server,
    ):
        print(f"Try http://127.0.0.1:{server.server_port}/?q=forgot+my+password", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()

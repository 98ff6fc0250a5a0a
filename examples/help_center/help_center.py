"""A shop's help search. It retries a hard query with typos allowed, and admits when it is lost."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs
from wsgiref.simple_server import make_server

from opensearchpy import OpenSearch, helpers

import qpp_search

MAPPINGS = {
    "properties": {
        "title": {"type": "text", "analyzer": "english"},
        "text": {"type": "text", "analyzer": "english"},
    }
}
MAX_QUERY_CHARACTERS = 200


def articles() -> list[dict[str, str]]:
    lines = Path(__file__).with_name("articles.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def search_body(text: str, **options: Any) -> dict[str, Any]:
    match = {"query": text, "fields": ["title^2", "text"], **options}
    return {"size": 3, "query": {"multi_match": match}}


class HelpCenter:
    """A WSGI application over a client from `qpp_search.wrap`."""

    def __init__(self, client: OpenSearch, index: str) -> None:
        self.client = client
        self.index = index

    def answer(self, text: str) -> dict[str, Any]:
        response = self.client.search(index=self.index, body=search_body(text))
        strategy = "exact"
        # `hard` is None if the prediction failed, and the results are then served as they are.
        if response["qpp"]["hard"]:
            body = search_body(text, fuzziness="AUTO", prefix_length=1)
            response = self.client.search(index=self.index, body=body)
            strategy = "fuzzy"
        if response["qpp"]["hard"]:
            return {"strategy": "contact_support", "articles": []}
        hits = response["hits"]["hits"]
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


def main() -> None:
    engine = OpenSearch(os.environ.get("QPP_SEARCH_URL", "http://localhost:9200"))
    index = "help-center-example"
    if not engine.indices.exists(index=index):
        engine.indices.create(index=index, body={"mappings": MAPPINGS})
        helpers.bulk(engine, articles(), index=index, refresh=True)
    with (
        suppress(KeyboardInterrupt),
        qpp_search.wrap(engine, log="searches.jsonl") as client,
        make_server(
            "127.0.0.1", int(os.environ.get("PORT", 8000)), HelpCenter(client, index)
        ) as server,
    ):
        print(f"Try http://127.0.0.1:{server.server_port}/?q=forgot+my+password", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()

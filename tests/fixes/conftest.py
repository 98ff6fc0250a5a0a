import pytest
from opensearchpy import OpenSearch

from qpp_search.testing._index import throwaway_index
from tests.support import shop
from tests.wrapper.conftest import expect_internal_error, no_internal_errors, wrap

__all__ = ["expect_internal_error", "no_internal_errors", "wrap"]

SPECIAL = [
    ("Microwave oven", "A microwave with a turntable.", "published"),
    ("University pennant", "A felt pennant for universities.", "published"),
    ("Copper pipe 3/4 inch", "A copper pipe for plumbers.", "published"),
    ("Zebrafish aquarium", "A zebrafish tank that is not yet on sale.", "archived"),
]


def documents():
    special = [
        {"_id": f"s{n}", "title": title, "about": about, "status": status, "brand": "Kestrel"}
        | {"price": 40, "type": "t0", "seller": "marlowe"}
        for n, (title, about, status) in enumerate(SPECIAL)
    ]
    return [*shop.products(), *special]


@pytest.fixture(scope="session")
def store(engine_url):
    """Tests only read it."""
    with (
        OpenSearch(engine_url) as plain,
        throwaway_index(plain, documents(), shop.MAPPINGS, shop.SETTINGS) as name,
    ):
        yield name


@pytest.fixture
def fixes(wrap, store):
    """The fixes of a query, as (kind, text or field)."""

    def search(query, index=store, body=None, **options):
        response = wrap(fixes=True, **options).search(
            index=index, body={"query": query} | (body or {})
        )
        assert response["qpp"]["status"] == "ok", response["qpp"]["reason"]
        found = response["qpp"]["fixes"]
        assert all(fix["difficulty"] < response["qpp"]["difficulty"] for fix in found)
        return [(fix["kind"], fix["text"] or fix["field"]) for fix in found]

    return search

"""Roles of the real security plugin."""

import json

import pytest

import qpp_search
from tests.support.secured_node import ON_CLUSTER, ON_INDEX, add_user, secured_node
from tests.support.texts import ENGLISH, match, same_values, values
from tests.support.vector_site import ANSWERED, OURS, Site, articles, knn, mappings, outcome

TEXT = ANSWERED[0]
SECRET = "zebrafish"


@pytest.fixture(scope="module")
def secured(maven):
    with secured_node() as url, Site.on(url) as site:
        yield site


@pytest.fixture
def site(secured):
    return secured.reset()


@pytest.fixture(scope="module")
def with_secrets(secured):
    """Only the other tenant's articles hold the secret word, and only in `notes` do ours."""
    documents = [
        each | {"notes": SECRET} if each["tenant"] == "ours" else each | {"text": f"{SECRET} tank"}
        for each in articles()
    ]
    return secured.make_index(
        documents, {"properties": mappings()["properties"] | {"notes": ENGLISH}}
    )


def every_kind(site, **params):
    """The outcome of each kind of search that needs a right of its own."""
    site.send(
        "PUT", "/_search/pipeline/ours", {"request_processors": [{"filter_query": {"query": OURS}}]}
    )
    template = {"source": match("{{text}}"), "params": {"text": TEXT}}
    with qpp_search.wrap(site.client, deadline=None) as wrapped:
        rendered = wrapped.search_template(index=site.index, body=template, **params)
    return {
        "words": site.search(match(TEXT), **params),
        "no source": site.search(match(TEXT, _source=False), **params),
        "template": rendered,
        "vector": site.search({"query": knn(TEXT), "_source": False}, TEXT, **params),
        "pipeline": site.search({"query": knn(TEXT), "search_pipeline": "ours"}, TEXT, **params),
    }


def test_the_rights_of_the_guide_give_what_an_administrator_gets(site):
    found = every_kind(site, http_auth=add_user(site.admin, "least"))
    for kind, response in every_kind(site).items():
        assert (response["qpp"]["status"], values(found[kind])) == ("ok", same_values(response))


@pytest.mark.parametrize(
    ("right", "lost"),
    [
        (ON_INDEX[1], {"vector"}),
        (ON_CLUSTER[0], {"words", "no source", "template", "vector", "pipeline"}),
        (ON_CLUSTER[1], {"template"}),
        (ON_CLUSTER[2], {"pipeline"}),
    ],
    ids=["settings", "batches", "render", "pipeline"],
)
def test_each_right_is_needed_for_what_the_guide_says(site, right, lost, request):
    rights = ([each for each in some if each != right] for some in (ON_INDEX, ON_CLUSTER))
    user = add_user(site.admin, f"no-{request.node.callspec.id}", *rights)
    found = {kind: outcome(each) for kind, each in every_kind(site, http_auth=user).items()}
    assert found == {kind: ("forbidden", None) if kind in lost else (None, False) for kind in found}


def test_hidden_documents_leave_no_trace(site, with_secrets):
    user, records = add_user(site.admin, "tenant", dls=json.dumps(OURS)), []
    options = {"on_prediction": records.append, "fields": ["text"]}

    def verdicts(word):
        text = f"reset password {word}"
        for body in (match(text), {"query": knn(TEXT)}):
            block = site.search(body, text, with_secrets, options, http_auth=user)["qpp"]
            assert (block["status"], records[-1]["missing_terms"]) == ("ok", [word])
            yield block["difficulty"]

    assert list(verdicts(SECRET)) == pytest.approx(list(verdicts("quagga")))


def test_a_hidden_field_gives_no_words(site, with_secrets):
    user, records = add_user(site.admin, "no-notes", fls=["~notes"]), []
    text, options = f"reset password {SECRET}", {"on_prediction": records.append}
    body = {"query": {"multi_match": {"query": text, "fields": ["text", "notes"]}}}
    body["post_filter"] = OURS
    for params in ({"http_auth": user}, {}):
        assert outcome(site.search(body, None, with_secrets, options, **params))[0] is None
    assert [record["missing_terms"] for record in records] == [[SECRET], []]


@pytest.mark.parametrize("mode", ["inline", "background"])
def test_two_users_of_one_client_each_get_their_own(site, mode):
    users = [add_user(site.admin, "all"), add_user(site.admin, "some", dls=json.dumps(OURS))]
    bodies, records = [match(TEXT), {"query": knn(TEXT)}], []
    alone = {
        (user, n): site.search(body, TEXT, http_auth=user)["qpp"]["difficulty"]
        for user in users
        for n, body in enumerate(bodies)
    }
    options = {"mode": mode, "deadline": None, "on_prediction": records.append}
    with qpp_search.wrap(site.client, **options) as wrapped:
        for turn, (user, n) in enumerate([*alone, *alone]):
            with qpp_search.context(user_query=TEXT, query_id=turn):
                wrapped.search(index=site.index, body=bodies[n], http_auth=user)
    records.sort(key=lambda record: record["query_id"])
    assert [each["qpp"]["difficulty"] for each in records] == pytest.approx([*alone.values()] * 2)
    assert len(set(alone.values())) == 4


@pytest.mark.parametrize("typed", ["zebrafsih", "zebra fish", "zebrafishtank"])
@pytest.mark.parametrize("on_index", [ON_INDEX, ["read"]], ids=["guide", "read"])
def test_a_fix_holds_no_word_that_a_role_hides(site, with_secrets, typed, on_index):
    user = add_user(site.admin, "ours-fixed", on_index, dls=json.dumps(OURS), fls=["~notes"])

    def fixes(text, **params):
        body = {"query": {"multi_match": {"query": text, "fields": ["text", "notes"]}}}
        block = site.search(body, None, with_secrets, {"fixes": True}, **params)["qpp"]
        return [fix["text"] for fix in block["fixes"]]

    assert SECRET in fixes(typed)[0].split()
    assert fixes(typed, http_auth=user) == []
    assert fixes("reset pasword", http_auth=user)[0] == "reset password"


def test_a_vector_search_gets_no_fixes(site):
    block = site.search({"query": knn(TEXT)}, "reset pasword", None, {"fixes": True})["qpp"]
    assert block["fixes"] == []
    assert not any(b"knn" in seen.body or b"fuzz" in seen.body for seen in site.proxy.extras())

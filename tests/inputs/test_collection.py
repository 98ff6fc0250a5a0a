import pytest

from qpp_search import InputError
from qpp_search.inputs._collection import read_collection, temporary_index


def test_a_beir_folder_is_searched_by_title_and_text(write, tmp_path, client):
    write(
        '{"_id": "007", "title": "Wings", "text": "flutter"}\n{"_id": 7, "text": null}\n',
        "corpus.jsonl.gz",
    )
    write('{"_id": "q", "text": "wing"}\n', "queries.jsonl")
    write("query-id\tcorpus-id\tscore\nq\t007\t1\n", "qrels/test.tsv")
    collection = read_collection(tmp_path)
    assert (collection.queries, collection.judgments) == ({"q": "wing"}, {"q": {"007": 1}})
    with temporary_index(client, collection.documents(), settings={"number_of_shards": 2}) as index:
        reply = client.search(index=index, body={"query": {"match": {"text": "wing"}}})
        assert [(hit["_id"], hit["_source"]) for hit in reply["hits"]["hits"]] == [
            ("007", {"text": "Wings flutter"})
        ]
        assert reply["_shards"]["total"] == 2
        assert client.count(index=index)["count"] == 2
    assert not client.indices.exists(index=index)


def test_a_repeated_id_is_refused(client):
    twice = [{"_id": "a", "text": "x"}] * 2
    with pytest.raises(InputError, match="same id"), temporary_index(client, twice):
        pass


def test_missing_parts_are_named(write, tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_collection(tmp_path / "nope")
    with pytest.raises(InputError, match=r"has no corpus\.jsonl"):
        list(read_collection(tmp_path).documents())
    write('{"_id": "1", "text": "a"}\n{"text": "b"}\n', "corpus.jsonl")
    with pytest.raises(InputError, match="line 2: the document's _id is missing"):
        list(read_collection(tmp_path).documents())

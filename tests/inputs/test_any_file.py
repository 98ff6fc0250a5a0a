"""What holds for every reader: unusable files, limits and random damage."""

import gzip
from random import Random

import pytest

from qpp_search import InputError
from qpp_search.inputs import _text as text
from qpp_search.inputs._judgments import read_judgments
from qpp_search.inputs._queries import read_queries
from qpp_search.inputs._runs import read_run
from qpp_search.inputs.template import Template

readers = pytest.mark.parametrize("reader", [read_queries, read_judgments, read_run, Template.read])

SAMPLES = [
    "1\twing flutter\n2\theat\n",
    'query,docid,rating\nwing,d1,1\n"a, b",d2,0.5\n',
    "1 0 d1 1\n2 0 d2 0\n",
    "1 Q0 d1 1 2.5 r\n1 Q0 d2 2 1.5 r\n",
    "<top>\n<num> Number: 1\n<title> wing &amp; heat\n</top>\n",
    '{"_id": "1", "text": "wing"}\n{"qid": "2", "docid": "a", "rel": 1}\n',
    '{"queries": [{"query": "wing", "ratings": {"d1": 1}}, {"query": "b", "ratings": []}]}',
    '{"a": {"d": 1}, "b": "c"}',
    '{"query": {"match": {"text": "{{query}}"}}}',
]
PIECES = [*'\t\n\r ,;|"{}[]<>:#\\-0é', "", "null", "true", "[]", "{}", "1e999", "\\ud800", "query"]


@readers
@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (None, "none.txt", "does not exist"),
        (None, "", "cannot be read"),
        (b"", "f.txt", "is empty"),
        (b"\xef\xbb\xbf \n\n", "f.txt", "is empty"),
        ("café".encode("latin-1"), "f.txt", "not UTF-8"),
        ("wing".encode("utf-16-le"), "f.txt", "not UTF-8"),
        (gzip.compress(b"wing", mtime=0), "f.txt", "name it .gz"),
        (gzip.compress(b"wing", mtime=0)[:-6], "f.gz", "not a whole gzip"),
        (b"wing", "f.gz", "not a whole gzip"),
    ],
)
def test_an_unusable_file_is_named_with_the_cause(tmp_path, reader, content, name, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause) as caught:
        reader(tmp_path / name)
    assert str(tmp_path / name) in str(caught.value)


def test_limits_on_a_line_and_on_a_file(write):
    with pytest.raises(InputError, match="a line of over 32,000,000"):
        read_queries(write(b"x" * 33_000_000, "bomb.gz"))
    with pytest.raises(InputError, match="over the limit of 1,000"):
        list(text.read_lines(write("line\n" * 201), limit=1000))


def test_lines_that_cross_a_chunk_stay_whole(write):
    lines = [f"{number} {'é' * 997}" for number in range(3000)]
    assert list(text.read_lines(write("\r\n".join(lines)))) == lines


@readers
def test_random_damage_gives_a_result_or_one_sentence(write, reader):
    random, outcomes = Random(4), set()
    for _ in range(1500):
        damaged = random.choice(SAMPLES)
        for _ in range(random.randint(1, 4)):
            at = random.randrange(len(damaged) + 1)
            damaged = (
                damaged[:at] + random.choice(PIECES) + damaged[at + random.choice([0, 1, 3, 6]) :]
            )
        try:
            result = reader(write(damaged, random.choice(["f.txt", "f.csv"])))
        except InputError as error:
            assert "\n" not in str(error)
            outcomes.add("refused")
        else:
            assert result
            if isinstance(result, dict):
                assert all(key.encode() and value for key, value in result.items()), damaged
            outcomes.add("read")
    assert outcomes == {"read", "refused"}

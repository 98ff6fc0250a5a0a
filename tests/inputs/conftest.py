import gzip

import pytest

# How editors, spreadsheets and other systems save the same text.
SAVED = {
    "plain": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "no final line end": lambda text: text.rstrip("\n"),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n"),
    "comment": lambda text: "# exported on Monday\n" + text,
    "gzip": lambda text: text,
}


@pytest.fixture
def write(tmp_path):
    def write(content, name="file.txt"):
        data = content.encode() if isinstance(content, str) else content
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.compress(data, 1) if name.endswith(".gz") else data)
        return path

    return write


@pytest.fixture
def read_each_way(write):
    """What a reader gives for a text, once it gave the same however the text was saved."""

    def read(reader, text, name="file.txt"):
        results = {
            way: reader(write(save(text), name + ".gz" * (way == "gzip")))
            for way, save in SAVED.items()
        }
        assert results == dict.fromkeys(SAVED, results["plain"])
        return results["plain"]

    return read

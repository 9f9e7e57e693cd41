import gzip

import pytest

from app.cli.output import CommandError
from app.cli.readers import read_records

SVMLIGHT = "+1 3:0.5 7:2\n-1 1:1e-3\n"
JSON_LINES = (
    '{"label": 1, "features": {"3": 0.5, "7": 2}}\n{"label": -1, "features": {"1": 0.001}}\n'
)
ITEMS = [{"label": 1, "features": {"3": 0.5, "7": 2}}, {"label": -1, "features": {"1": 0.001}}]


@pytest.fixture
def read(tmp_path):
    def read_bytes(content):
        (tmp_path / "file").write_bytes(content)
        return [record.item for record in read_records(tmp_path / "file")]

    return read_bytes


@pytest.mark.parametrize("text", [SVMLIGHT, JSON_LINES])
@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: gzip.compress(text.encode("utf-8-sig")),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", " \n\n\t\n\ufeff").encode(),
        lambda text: f"# a title\n{text}".rstrip().encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, text, save):
    assert read(save(text)) == ITEMS


def test_the_corners_of_svmlight(read):
    assert read(b"1.0 qid:4 07:1\t2:.5 7:2 # note 9:9\n0\nspam 0:-1.") == [
        {"label": 1, "features": {"7": 3, "2": 0.5}},
        {"label": 0, "features": {}},
        {"label": "spam", "features": {"0": -1}},
    ]


def test_only_a_newline_ends_a_line(read):
    assert read('{"label": 1, "text": "a\u2028b\x85c"}'.encode())[0]["text"] == "a\u2028b\x85c"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"1 1:1\n\n1 4:", "line 3: '4:' is not index:value"),
        (b"1 4:?", "line 1: '4:\\?'"),
        (b"1 4:1,", "line 1: '4:1,'"),
        (b"1 4:1,5", "line 1: '4:1,5'"),
        (b"1 4:nan", "line 1: '4:nan'"),
        (b"4:1 5:1", "line 1: '4:1' is not a label"),
        (b"text,label", "line 1: .* the other format is JSON Lines"),
        (b'{"label": 1, "text": "x"},', "line 1: This is not JSON"),
        (b'[{"label": 1, "text": "x"}]', "line 1: This is not an object"),
        (b'{"label": 1, "body": "x"}', "line 1: A row needs .* 'body'"),
        (
            b'{"label": 1, "text": "x"}\n{"label": 1, "text": "caf\xe9"}',
            "line 2: This is not UTF-8",
        ),
        ("1 1:1".encode("utf-16-le"), "line 1: This is not UTF-8"),
        (gzip.compress(SVMLIGHT.encode() * 9)[:-9], "damaged or cut short"),
    ],
)
def test_a_bad_file_is_named_with_its_line(read, content, message):
    with pytest.raises(CommandError, match=f"file.*{message}"):
        read(content)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(CommandError, match="No such file"):
        list(read_records(tmp_path / "missing"))
    with pytest.raises(CommandError, match="not a plain file"):
        list(read_records(tmp_path))

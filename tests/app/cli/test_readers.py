import bz2
import gzip
import tracemalloc

import pytest

from app.cli.output import CommandError
from app.cli.readers import Options, open_file
from benchmarks import data
from tests.app.cli.conftest import PACKINGS, zipped

SVMLIGHT = "+1 3:0.5 7:2\n-1 1:1e-3\n"
JSON_LINES = (
    '{"label": 1, "features": {"3": 0.5, "7": 2}}\n{"label": -1, "features": {"1": 0.001}}\n'
)
VOWPAL_WABBIT = "1 | 3:0.5 7:2\n-1 | 1:1e-3\n"
ITEMS = [{"label": 1, "features": {"3": 0.5, "7": 2}}, {"label": -1, "features": {"1": 0.001}}]


def items_of(path, **options):
    with open_file(path, Options(**options)) as file:
        return [record.item for record in file.records()]


@pytest.mark.parametrize("text", [SVMLIGHT, JSON_LINES, VOWPAL_WABBIT])
@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: gzip.compress(text.encode("utf-8-sig")),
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


def test_an_importance_of_0_keeps_a_row_from_being_learned(read):
    assert read("1 0 | a\n") == [{"features": {"a": 1}}]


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
        (b"1 | a:1,5", "line 1: 'a:1,5' is not name:value"),
        (b"__label__a __label__b Hi", "line 1: This has the labels 'a', 'b'"),
        (b"\x28\xb5\x2f\xfd", "is packed, but not as gzip"),
        (bz2.compress(SVMLIGHT.encode())[:-9], "damaged or cut short"),
        (b"1:0.5 | a b", "line 1: '1:0.5' is not one label"),
        (b"PK\x03\x04\x00", "damaged or cut short"),
        (b"1 1:1\n1 2:1\x00", "line 2: This is not UTF-8 text: it has a zero byte"),
        (b"", "has no rows"),
        (b'{"label": 1, "text": "x"},', "line 1: This is not JSON"),
        (b'{"label": 1, "text": "x"}\n7', "line 2: This is not an object"),
        (b'{"label": 1, "text": "x"}\n{"label": 1, "body": "x"}', "line 2: A row needs .* 'body'"),
        (b'{"y": 1, "text": "x"}', "line 1: .*'y'.* --label"),
        (b'{"label": 1, "body": "a b c d e f g h i"}', "line 1: .* --text body"),
        (
            b'{"label": 1, "text": "\xc3\xa9"}\n{"label": 1, "text": "caf\xe9"}',
            "line 2: This is not UTF-8",
        ),
        (b"1,2 |a x\n3,1 |a y\n", "line 1: '1,2' is not one label"),
        (b'[\n{"label": 1, "text": "a"}\n]', "line 1: This is an array"),
        ("1 1:1".encode("utf-16-le"), "line 1: This is not UTF-8"),
        (gzip.compress(SVMLIGHT.encode() * 9, mtime=0)[:-9], "damaged or cut short"),
    ],
)
def test_a_bad_file_is_named_with_its_line(read, content, message):
    with pytest.raises(CommandError, match=f"file.*{message}"):
        read(content)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(CommandError, match="No such file"):
        items_of(tmp_path / "missing")
    with pytest.raises(CommandError, match="holds no data file"):
        items_of(tmp_path)


@pytest.mark.parametrize(
    ("encoding", "text", "line"),
    [
        ("cp1251", "Дешевые часы", 2),
        ("cp1252", "café €", 2),
        ("latin-1", "Ì© won å£100 \x8f", 2),  # its first two bytes happen to be valid UTF-8
        ("utf-16", "Дешевые часы", 1),
        ("utf-16-le", "Cheap watches", 1),
        ("utf-32", "café", 1),
    ],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_encoding_other_than_utf_8_must_be_named(read, encoding, text, line, pack):
    content = pack(f"label\ttext\r\nspam\t{text}\r\n".encode(encoding))
    refusal = f"line {line}: This is not UTF-8 text.* --encoding.*cp1252.*cp1251.*utf-16"
    with pytest.raises(CommandError, match=refusal):
        read(content)
    assert read(content, encoding=encoding) == [{"features": {}, "label": "spam", "text": text}]


@pytest.mark.parametrize(
    ("saved_as", "named", "message"),
    [
        ("utf-8", "utf-16", "line 1: This is not utf-16 text.* --encoding"),
        ("utf-16", "cp1252", "line 1: This is not cp1252 text.* --encoding"),
        ("utf-8", "klingon", "--encoding: 'klingon' is not known.*cp1252"),
        ("utf-8", "hex", "--encoding: 'hex' is not known"),
    ],
)
def test_a_wrong_or_unknown_encoding_is_refused(read, saved_as, named, message):
    with pytest.raises(CommandError, match=message):
        read(SVMLIGHT.encode(saved_as), encoding=named)


def test_a_byte_that_does_not_decode_is_named_by_its_line_far_into_a_file(read):
    with pytest.raises(CommandError, match="line 10001: This is not UTF-8"):
        read(SVMLIGHT.encode() * 5000 + b"1 1:1 # caf\xe9\n")


def test_the_corners_of_vowpal_wabbit(read):
    text = "1 2 0.5 'a |n:2 x y:.25 x |skip z\nb| x\n-1|n y\n"
    assert read(text, id="tag", ignore=["skip"]) == [
        {"id": "a", "label": 1, "weight": 2, "features": {"n^x": 4, "n^y": 0.5}},
        {"id": "b", "features": {"x": 1}},
        {"label": -1, "features": {"n^y": 1}},
    ]


def test_json_fields_in_another_letter_case_are_not_misread_silently(read, capsys):
    rows = [{"Label": "a", "TEXT": "Hi there", "size": 2}]
    assert read(rows) == [{"label": "a", "features": {"TEXT": "Hi there", "size": 2}}]
    assert "give --text TEXT" in capsys.readouterr().err
    assert read(rows, flat=True) == [{"label": "a", "text": "Hi there", "features": {"size": 2}}]


def test_fields_beside_text_are_features_if_the_file_is_flat(read, capsys):
    rows = [{"label": "a", "text": "Hi", "size": 2}]
    assert read(rows) == [{"label": "a", "text": "Hi"}]
    assert "give --flat" in capsys.readouterr().err
    assert read(rows, flat=True) == [{"label": "a", "text": "Hi", "features": {"size": 2}}]


@pytest.mark.parametrize("pack", [*PACKINGS, lambda content: zipped(gzip.compress(content))])
def test_a_packed_file_reads_as_it_is(read, pack):
    assert read(pack(SVMLIGHT.encode())) == ITEMS


def test_an_archive_may_have_a_readme_but_not_a_second_table(read):
    assert read(zipped(SVMLIGHT, README="Hello")) == ITEMS
    with pytest.raises(CommandError, match="holds 2 files, such as 'a/data', 'test'"):
        read(zipped(SVMLIGHT, test=SVMLIGHT))


def test_vowpal_wabbit_has_categories_nameless_features_and_only_ascii_spaces(read):
    (item,) = read("1 |a:2 color:red :0.5 :3 size:10kg gap: 東\u3000京 a\u00a0b:2\n")
    assert item["features"] == {
        "a^color=red": 2,
        "a^:0": 1,
        "a^:1": 6,
        "a^size": 20,
        "a^gap": 0,
        "a^東\u3000京": 2,
        "a^a\u00a0b": 4,
    }


def test_fasttext(read):
    assert read("__label__spam Win, now | x:1\n\n#deal __label__2\nNo label\n") == [
        {"label": "spam", "text": "Win, now | x:1"},
        {"label": 2, "text": "#deal"},
        {"text": "No label"},
    ]
    assert read("label,text\n__label__a,Hi __label__b\n")[0]["label"] == "__label__a"


def test_half_an_emoji_is_dropped(read):
    rows = [{"label": 1, "text": "\udf81a \\ud83c 🎁\ud83c", "features": {"b\ud83c": "c\ud83c"}}]
    assert read(rows) == [{"label": 1, "text": "a \\ud83c 🎁", "features": {"b": "c"}}]


def test_flat_json_is_read_as_a_table(read):
    row = {"y": "a", "key": 7, "body": "Hi", "zip": 1012, "weight": 80, "date": "today"}
    flags = {"text": ["body"], "category": ["zip"], "ignore": ["date"]}
    assert read([row], label="y", id="key", **flags) == [
        {"label": "a", "id": 7, "text": "Hi", "features": {"weight": 80, "zip": "1012"}}
    ]
    with pytest.raises(CommandError, match=r"--ignore: no row .* 'dat'"):
        read([row], label="y", ignore=["dat"])


ARFF = """% a comment
@RELATION mail
@attribute 'sent at' numeric
@attribute colour {red, 'dark, blue'}
@attribute body string % another
@attribute seen {0,1}
@attribute verdict {ham,spam}
@data
"""


def test_dense_and_sparse_arff(read):
    rows = "1.5, 'dark, blue', 'it\\'s 5%', 1, SPAM % why\n?,red,?,0,ham,{2}\n{2 'a b', 3 1}, {3}"
    assert read(ARFF + rows) == [
        {
            "label": "spam",
            "text": "it's 5%",
            "features": {"sent at": 1.5, "colour": "dark, blue", "seen": 1},
        },
        {
            "label": "ham",
            "text": "",
            "features": {"sent at": None, "colour": "red", "seen": 0},
            "weight": 2,
        },
        {"label": "ham", "text": "a b", "features": {"colour": "red", "seen": 1}, "weight": 3},
    ]


def test_arff_may_have_spaces_for_commas(read):
    rows = "1.5 'dark, blue' 'a b' 1 spam {2}\n{0 2 2 'a b' 4 spam}"
    with_commas = "1.5,'dark, blue','a b',1,spam,{2}\n{0 2,2 'a b',4 spam}"
    spaced = ARFF.replace("red,", "red").replace("0,1", "0 1").replace("ham,", "ham ")
    assert read(spaced + rows) == read(ARFF + with_commas)


def test_a_date_in_arff_has_the_order_that_it_declares(read):
    header = '@relation r\n@attribute day date "MM/dd/yyyy"\n@attribute class {a,b}\n@data\n'
    assert read(header + "01/02/2026,a")[0]["features"] == {"day": "2026-01-02"}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,red,x,1", "4 values for 5 attributes"),
        ("1,green,x,1,ham", "'green' is not a declared value of 'colour'"),
        ("one,red,x,1,ham", "'one' in 'sent at' is not a number"),
        ("1,red,'x,1,ham", "quotes .* are not closed"),
        ("{5 1}", "'5 1' is not a new index"),
    ],
)
def test_a_bad_arff_row_is_named(read, row, message):
    with pytest.raises(CommandError, match=f"line 9: .*{message}"):
        read(ARFF + row)


def test_memory_does_not_grow_with_the_file(write):
    def peak(rows):
        path = write("n,c,label\n" + "".join(f"{n}.5,c{n},1\n" for n in range(rows)))
        tracemalloc.start()
        try:
            with open_file(path, Options()) as file:
                assert sum(1 for _ in file.records()) == rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(1000) + 50_000 > peak(4000)


@pytest.mark.data
@pytest.mark.parametrize(
    ("file", "options", "rows", "first_label"),
    [
        ("agaricus_01labels.svm", {}, 300, 0),
        ("heart_scale.svm", {}, 270, 1),
        ("sklearn_comments.svm", {}, 6, 1),
        ("tfranking_qid.svm", {}, 36, 1),
        ("meka_enron_sparse.arff", {"label": "A.A8"}, 100, 0),
        ("meka_mixed.arff", {"label": "NominalAtt1"}, 21, "g"),
        ("scipy_missing.arff", {"label": "yap"}, 3, 5),
        ("weka_labor.arff", {}, 57, "good"),
        ("weka_vote.arff", {}, 435, "republican"),
        ("vw_0001_25.vw", {}, 25, 1),
        ("vw_houses.vw", {}, 3, 0),
        ("vw_labeled_unlabeled.vw", {}, 4, 1),
        ("vw_multi_namespace.vw", {}, 5, 1),
        ("vw_tagged.vw", {}, 2, 1),
        ("vw_no_header.csv", {"header": False, "label": "1"}, 5, 1),
        ("vw_plain.csv", {}, 10, 1),
        ("vw_semicolon.csv", {}, 5, 1),
    ],
)
def test_other_projects_samples(file, options, rows, first_label):
    items = items_of(data.FOLDER / "formats" / file, **options)
    assert (len(items), items[0]["label"]) == (rows, first_label)

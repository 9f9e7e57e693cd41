import pytest

from app.cli.file_options import DateOrder, DecimalMark
from app.cli.output import CommandError

CLEAN = 'amount,town,text,label\n1250.5,Orléans,"Hi, ""you""",spam\n,NA,Bye,ham\n'
ITEMS = [
    {"features": {"amount": 1250.5, "town": "Orléans"}, "text": 'Hi, "you"', "label": "spam"},
    {"features": {"amount": None, "town": "NA"}, "text": "Bye", "label": "ham"},
]


@pytest.fixture
def column(read):
    def column(*cells, delimiter=";", **options):
        text = "".join(f'"{cell}"{delimiter}1\n' for cell in cells)
        return [item["features"]["x"] for item in read(f"x{delimiter}label\n{text}", **options)]

    return column


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", ",\r\n\r\n,,,\r\n"),
        CLEAN.replace("\n,", "\nn/a,"),
        CLEAN.replace("\n,", "\n# a remark\namount,town,text,label\n,"),
        f"Mail in March,,,\nExported, by me\n\n{CLEAN}",
        'sep=;\namount;town;text;label\n1.250,5;Orléans;"Hi, ""you""";spam\n;NA;Bye;ham\n',
        'amount\ttown\ttext\tlabel\n1 250,5\tOrléans\tHi, "you"\tspam\n\tNA\tBye\tham\n',
        'amount|town|text|label\n1,250.5|Orléans|Hi, "you"|spam\n?|NA|Bye|ham\n',
        'Unnamed: 0,amount,town,text,label\n0,1250.5,Orléans,"Hi, ""you""",spam\n1,,NA,Bye,ham\n',
        ',amount,town,Text,Class\n0,1250.5,Orléans,"Hi, ""you""",spam\n1,,NA,Bye,ham\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    assert read(content) == ITEMS


def test_measures_are_categories_but_not_silently(column, capsys):
    assert column("Lyon", "5G") == ["Lyon", "5G"]
    assert "unit" not in capsys.readouterr().err
    assert column("5 kg", "1,5 KG", "20°C") == ["5 kg", "1,5 KG", "20°C"]
    assert "'x' is read as categories, such as '5 kg'" in capsys.readouterr().err


def test_codes_are_told_of(column, capsys):
    column("0", "10", "0.5")
    assert "line" not in capsys.readouterr().err
    column("7", "01234")
    assert "line 3 has '01234'. If they are codes, give --category x" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$12.50", "$1,200", "-$3", "$-3", "($4.00)", "$ -", "7"], [12.5, 1200, -3, -3, -4, 0, 7]),
        (["12,50 €", "1.200\u00a0€", "-3 €", "n/a"], [12.5, 1200, -3, None]),
        (["5%", "0.7 %", "0", "(1%)"], [0.05, 0.007, 0, -0.01]),
        (["(5)", "6", "7-"], [-5, 6, -7]),
        (["USD 5", "6.5 USD"], [5, 6.5]),
    ],
)
def test_formatted_numbers_are_numbers(column, cells, numbers):
    assert column(*cells) == numbers


@pytest.mark.parametrize(
    "spelling",
    ["2026/3/15", "03/15/2026", "15/3/26", "15.03.2026", "15-Mar-26", "Sunday, March 15th, 2026"],
)
def test_a_date_is_a_date_however_it_is_spelled(column, spelling):
    assert column("2026-03-02", spelling, "N/A") == ["2026-03-02", "2026-03-15", None]
    assert column(f"{spelling} 2:05 PM") == ["2026-03-15T14:05:00"]


@pytest.mark.parametrize(
    ("spelling", "iso"),
    [
        ("Mon Mar 16 14:05:00 UTC 2026", "2026-03-16T14:05:00"),
        ("Mon Mar  2 14:05:00 +0100 2026", "2026-03-02T14:05:00+01:00"),
        ("16/Mar/2026:14:05:00 -0500", "2026-03-16T14:05:00-05:00"),
        ("3/16/2026 14:05 GMT+1", "2026-03-16T14:05:00+01:00"),
        ("3/16/2026 2:05 p.m.", "2026-03-16T14:05:00"),
        ("March 16th 2026 2pm", "2026-03-16T14:00:00"),
        ("2026年3月2日", "2026-03-02"),
        ("2026년 3월 2일 14:05", "2026-03-02T14:05:00"),
    ],
)
def test_the_times_that_logs_and_other_locales_write(column, spelling, iso):
    assert column(spelling) == [iso]


def test_doubtful_cells_among_dates_are_named(column, capsys):
    assert column("26-03-15", "27-03-15", "soon") == ["2015-03-26", "2015-03-27", "soon"]
    notes = " ".join(capsys.readouterr().err.split())
    assert "'26-03-15' in 'x' is read with its year last" in notes
    assert "line 4 has 'soon'" in notes


def test_the_order_of_day_and_month_comes_from_the_file_or_its_flag(column):
    assert column("01/02/2026", "13/02/2026")[0] == "2026-02-01"
    assert column("01/02/2026", "02/13/2026")[0] == "2026-01-02"
    assert column("01/02/2026", dates=DateOrder.MONTH_FIRST) == ["2026-01-02"]
    assert column("01.02.2026", "02/Mar/26") == ["2026-02-01", "2026-03-02"]
    assert column("Mon, 02 Mar 2026 14:05:00 +0100") == ["2026-03-02T14:05:00+01:00"]
    for others in (
        ["1.2.3", "1.2.10"],
        ["May", "March 2026"],
        ["3/16/2026 14:05 +9900"],
        ["20-45-67", "31-99-00", "10-11-12"],
    ):
        assert column(*others) == others


def test_columns_of_one_name_are_a_list_or_one_text(read, capsys):
    export = (
        "Summary,Team,Team,Labels,Labels,Version,Version,Comment,Comment\n"
        "Jam,desk,,floor2,urgent,1.1,1.10,It is jammed again,So is mine as well\n"
        "VPN,net,,remote,,2,,,\n"
        "Mouse,desk,,,,,,,\n"
    )
    items = read(export, label="Team", text=["Summary"])
    assert [item["features"] for item in items] == [
        {"Labels": ["floor2", "urgent"], "Version": ["1.1", "1.10"]},
        {"Labels": "remote", "Version": "2"},
        {"Labels": None, "Version": None},
    ]
    assert "Left out: 'Comment' holds sentences" in capsys.readouterr().err
    text = read(export, label="Team", text=["Summary", "Comment"])[0]["text"]
    assert text == {"Summary": "Jam", "Comment": "It is jammed again\nSo is mine as well"}
    with pytest.raises(CommandError, match="line 2: 'Labels' is both 'floor2' and 'urgent'"):
        read(export, label="Labels", text=["Summary"])


def test_all_doubts_are_told_at_once(read, capsys):
    with pytest.raises(CommandError, match="--text b"):
        read("a,b,label\nthis is a sentence,and this is another,1")
    assert "--text a" in capsys.readouterr().err


@pytest.mark.parametrize("rows", ["Win,spam\nLunch,ham\nPills,spam", "Win,spam\nLunch,ham"])
def test_a_flag_that_names_a_value_does_not_make_a_title_of_the_header(read, rows):
    with pytest.raises(CommandError, match=r"no column 'spam'\. It has 'subject', 'verdict'"):
        read(f"subject,verdict\n{rows}", label="spam", text=["1"])
    assert read(f"Mail,March\n\nsubject,verdict\n{rows}", label="verdict")[0]["label"] == "spam"


def test_flags_give_columns_their_roles(read, capsys):
    flags = {"text": ["to", "Body"], "category": ["zip"], "ignore": ["5"]}
    assert read("key,to,body,zip,day,y\n07,me,Hi,1012,3,1.0\n", id="key", label="y", **flags) == [
        {"id": "07", "text": {"to": "me", "body": "Hi"}, "features": {"zip": "1012"}, "label": 1}
    ]
    assert "Not used: 'day'" in capsys.readouterr().err


def test_tsv_without_a_header_or_quoting(read):
    assert read('ham\t"Hi" there\nspam\t"Win\n', header=False, label="1", text=["2"]) == [
        {"label": "ham", "text": '"Hi" there', "features": {}},
        {"label": "spam", "text": '"Win', "features": {}},
    ]


@pytest.mark.parametrize("time", ["12:30", "2024-01-15 12:30:00"])
@pytest.mark.parametrize("delimiter", ",;\t|")
def test_times_are_not_taken_for_another_format(read, time, delimiter):
    rows = [("at", "text", "label"), *[(time, "hi there", "1")] * 3]
    items = read("\n".join(map(delimiter.join, rows)))
    assert items == [{"features": {"at": time}, "text": "hi there", "label": 1}] * 3


def test_the_whole_column_decides_its_type(column):
    assert column("1.234", *["7"] * 300, "0,5")[0] == 1234
    assert column("1.234", "0.5") == [1.234, 0.5]
    assert column("1.234", delimiter=",") == [1.234]
    assert column("1,234", decimal=DecimalMark.COMMA) == [1.234]
    assert column("12", "a1", "b2") == ["12", "a1", "b2"]
    assert column("TRUE", "false", "") == [True, False, None]
    assert column("1", "few", missing=["few"]) == [1, None]
    assert column("1", "few", category=["x"]) == ["1", "few"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x;label\n7;1\n1.234;1", "line 3: '1.234' in 'x' .* --decimal point"),
        ('x,label\n"1,234",1', "line 2: '1,234' in 'x' .* --decimal comma"),
        ("x;label\n1.5;1\n2,5;1", r"line 3: '2,5' .* line 2 \(1.5\)"),
        ("x,label\n1,1\n2,1\nfew,1", "line 4: .* 'few'.* --missing few.* --category x"),
        ("x,label\n$5,1\n6 €,1", r"line 3: '6 €' in 'x' has another unit than '\$5'"),
        ("x,label\n1.200 €,1\n5 €,1", "line 2: '1.200 €' .* 1200 with --decimal comma"),
        ("x,label\n5%,1\n6,1", "line 3: '6' in 'x' has another unit"),
        ("x,label\n01/02/2026,1", "line 2: .* is 2026-02-01 with --dates day-first"),
        ("x,label\n13/02/2026,1\n02/13/2026,1", r"line 3: .* month-first, but line 2 \(13/02"),
        ("x,label\n1,0.5,a\n2,0.7,b\n3,0.1,a", "line 1: This header has one name fewer"),
        ('text\tlabel\n"great\tpos\nbad\tneg\nhe is 6"\tneg\nok\tpos\n', "line 2: A quote here"),
        ('price,ratio,label\n"1,5",1.234,a\n', "line 2: '1.234' .* --decimal"),
        ("town,label\nRome,a\nlabel,town\nb,Oslo\n", "line 3: .* another order"),
        ("my x,label\nthis is a sentence,1", "line 2: .* --text 'my x'"),
        ("1,0.5\n-1,0.7", "line 1: '1' looks like data.* --no-header"),
        ("ham,Hi\nspam,Win\nham,Bye", "line 1: 'ham' looks like data"),
        ("x,y\n1,2", "line 1: Which column is the label.* --label one of 'x', 'y'"),
        ("x,x,label\n1,2,3", "line 2: 2 columns of numbers are named 'x'"),
        ('text,label\n"a\nb",1\nc,d,1\ne,1', "line 4: Line 1 has 2 cells, but this has 3"),
        ("x,y,label\n1,2,1\n1,2", "line 3: Line 1 has 3 cells, but this has 2"),
        ('text,label\na,1\n"b,1\nc,1', "line 3: A quote is not closed"),
    ],
)
def test_doubt_is_a_message_with_the_line_and_the_recovery_advice(read, content, message):
    with pytest.raises(CommandError, match=message):
        read(content)


def test_a_flag_must_name_one_column(read):
    with pytest.raises(CommandError, match=r"--ignore: .* no column 'twon'.* 'town'"):
        read(CLEAN, ignore=["twon"])
    with pytest.raises(CommandError, match="given to --id and to --ignore"):
        read(CLEAN, id="town", ignore=["town"])


def test_the_header_of_an_only_column_is_no_title(read):
    with pytest.raises(CommandError, match=r"line 2: .* needs quotes"):
        read("text\nhello, world\nbuy now, cheap\nok, bye\n", needs_labels=False)


def test_a_label_that_looks_like_a_gap_is_pointed_out(read, capsys):
    assert [item["label"] for item in read("x,label\n1,a\n2,NA\n")] == ["a", "NA"]
    assert "'NA' is taken for a class" in capsys.readouterr().err

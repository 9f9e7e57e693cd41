"""Workbooks and Parquet files."""

import io
import sys
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pandas as pd
import pytest

from app.cli.output import CommandError
from tests.app.cli.conftest import PACKINGS

HEADER = ["amount", "price", "town", "is_new", "paid", "text", "id", "label"]
ROWS = [
    [1.234, "$1,200.00", "Orléans", True, datetime(2026, 3, 2, 14, 5), "Hi", 7, 1],
    [None, "$5.00", None, False, datetime(2026, 3, 15, 9, 1), "Bye", 8, 0],
]
CSV = """amount,price,town,is_new,paid,text,id,label
1.234,1200,Orléans,true,2026-03-02T14:05:00,Hi,7,1
,5,,false,2026-03-15T09:01:00,Bye,8,0
"""


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("pack", [bytes, *PACKINGS])
@pytest.mark.parametrize(
    "content",
    [
        workbook(data=[HEADER, *ROWS]),
        workbook(
            notes=[["By me"]], data=[[], [None, "March"], *([None, *r] for r in [HEADER, *ROWS])]
        ),
        pd.DataFrame(ROWS, columns=HEADER).to_parquet(),
        pd.DataFrame(ROWS, ["a", "b"], HEADER)
        .astype({"town": "category", "paid": "M8[ns]", "id": float})
        .to_parquet(),
    ],
    ids=range(4),
)
def test_it_reads_like_its_csv(read, content, pack):
    assert read(pack(content)) == read(CSV)


def test_a_sheet_is_asked_for_only_if_several_could_be_meant(read):
    content = workbook(March=[HEADER, ROWS[0]], April=[HEADER, ROWS[1]])
    with pytest.raises(CommandError, match="--sheet one of 'March', 'April'"):
        read(content)
    assert read(content, sheet="april") == read(content, sheet="3") == read(CSV)[1:]
    with pytest.raises(CommandError, match="no sheet 'May'"):
        read(content, sheet="May")


def test_an_error_has_the_row_and_the_column_of_the_sheet(read):
    content = workbook(
        data=[[], [None, "x", "label"], [None, 1, 1], [None, 2, 1], [None, "few", 1]]
    )
    with pytest.raises(CommandError, match="row 5: 'x' holds numbers, but here 'few'"):
        read(content)
    assert read(content, category=["2"])[0] == {"features": {"x": "1"}, "label": 1}


def test_parquet_keeps_its_types(read):
    row = {
        "zip": "01234",
        "sum": Decimal("1.50"),
        "day": date(2026, 3, 2),
        "wait": pd.Timedelta(minutes=1),
        "tags": ["a", "b"],
        "to": {"count": 2},
        "image": b"\xff",
    }
    (item,) = read(pd.DataFrame([row | {"label": True}]).to_parquet())
    del row["image"]
    assert item == {"features": row | {"sum": 1.5, "day": "2026-03-02", "wait": 60}, "label": True}


def test_a_categorical_column_of_numbers_stays_one_as_in_the_client(read):
    frame = pd.DataFrame({"store": pd.Categorical([7, None]), "label": pd.Categorical([1, 0])})
    assert read(frame.to_parquet()) == [
        {"features": {"store": "7"}, "label": 1},
        {"features": {"store": None}, "label": 0},
    ]


def test_a_cut_file_or_a_missing_extra_is_named(read, monkeypatch):
    content = pd.DataFrame(ROWS, columns=HEADER).to_parquet()
    with pytest.raises(CommandError, match="cannot be read as Parquet"):
        read(content[:-20])
    with pytest.raises(CommandError, match="damaged or cut short"):
        read(workbook(data=[HEADER])[:-40])
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(CommandError, match="the extra 'parquet'"):
        read(content)

"""Outlines count a table's rows, and name what would make a result wrong."""

import json

import pytest

from core.content.artifacts.formulas import as_text
from core.content.parsers.outlines.reading import read

MANY = "".join(f"{n},x\n" for n in range(60_000))


@pytest.mark.parametrize(
    ("written", "rows", "told"),
    [
        ('id,note\n1,"two\nlines"\n\n2,b\n', 2, ".dropna(how='all')"),
        ("a,b\n", 0, "pd.read_csv('t.csv')"),
        ("1,2.5\n2,3.5\n", 2, "no header"),
        ("country,2024,2025\nDE,1,2\n", 1, "2024 (number)"),
        (",value\n0,5\n1,6\n", 2, "names=['column 1', 'value']"),
        ("Account:,123\nday,n,sum\n2026-01-01,1,2\n", 1, "skiprows=1"),
        ("id,kg\n,kg\n1,5\n2,6\n", 2, "skiprows=[1]"),
        ("a,b\nx,1\ny,2\n\nSource: our shop\n", 2, "row 5 'Source: our shop'"),
        ("a,b\nx,1\ny,\n", 2, "pd.read_csv('t.csv')"),
        ("a,b\nx,1\nTotal,1\ny,2\n", 3, "rows labelled 'Total'"),
        ("Betrag\n12,5\n7,25\n", 2, "decimal=','"),
        ("day;sum\n31.01.2026;1.200,5\n", 1, "dtype={'day': 'str'}"),
        ('a,b\nx,"1,200"\n', 1, "read as a thousands separator"),
        ("a;b\nx;1.200\ny;7\n", 2, "read as a decimal mark"),
        ("a,b\n01/02/2026,1\n", 1, "the day or the month first"),
        ("a,b\nx,$5\ny,(7)\n", 2, "numbers written as text"),
        ("a,b\nNorth,1\nnorth,2\n", 2, "in several ways"),
        ("a,b\nx,1\ny,2\nz,3\nDoe, Jo,2\n", 4, "Row 5 is the first with more cells"),
        ('a,b\n1,"urgent\n2,fine\n', 2, "quoting=3"),
        pytest.param(f"a,b\n{MANY}soon,x\n", 60_001, "but also 'soon'", id="late-word"),
        pytest.param(f"a,b\n{MANY}7,Grüße aus Köln\n", 60_001, "encoding='cp1252'", id="late-accent"),
    ],
)
def test_a_csv_file_is_outlined(written, rows, told):
    [outline] = json.loads(read(written.encode("cp1252"), "table", "t.csv"))
    assert outline["rows"] == rows
    assert told in "\n".join([outline["opening"], *outline["columns"], *outline["notes"]])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("written", "sent"),
    [
        (
            '=a,é\n"=SUM(1,2)",@x\n-1.5,+1+A1\n-,"-1,200"\n',
            "'=a,é\n\"'=SUM(1,2)\",'@x\n-1.5,'+1+A1\n-,\"-1,200\"\n",
        ),
        ("a;b\n-1,5;-2+3\nx@y.z; =1\n", "a;b\n-1,5;'-2+3\nx@y.z; '=1\n"),
        ('a,b\n"Hi, @jo; = so\n- item",1\n', 'a,b\n"Hi, @jo; = so\n- item",1\n'),
    ],
)
def test_no_cell_of_a_posted_csv_file_is_a_formula(written, sent, encoding):
    assert as_text("out.CSV", written.encode(encoding)) == sent.encode(encoding)
    assert as_text("out.py", written.encode(encoding)) == written.encode(encoding)

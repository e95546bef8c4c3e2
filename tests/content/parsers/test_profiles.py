"""Profiles count a table's rows, and name what would make a result wrong."""

import io
import json
import zipfile

import openpyxl
import pytest

from core.content.artifacts.formulas import as_text
from core.content.parsers import MAX_BYTES
from core.content.parsers.profiles.reading import read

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
        ("a;b\nx;1.200\ny;7\n", 2, "decimal=',', thousands='.')"),
        ("a;b\nx;1.200\ny;7\n", 2, "read as a thousands separator"),
        ("a;b\nx;1.200\ny;0.875\n", 2, "sep=';')"),
        ("a;b;c\nx;1.200;1.5\n", 1, "read as a decimal mark"),
        ("r,i,v\nN,a,10\nN,b,20\nN Total,,30\nS,a,5\nS Total,,5\nGrand Total,,35\n", 3, "skiprows=[3, 5, 6]"),
        ("r,v\nN,10\nS,20\nTotal (all regions),30\n", 2, "skiprows=[3]"),
        ("r;v\nN;1.000,5\nS;20\n;1.020,5\n", 2, "skiprows=[3]"),
        ("r,v\nN,10\nS,20\nKaikki,30\n", 3, "may be totals of the rows above: row 4"),
        ("r,v\na,10\nb,20\nN Total,30\nc,5\nS Total,5\nTotal,35\n", 3, "skiprows=[3, 5, 6]"),
        ("r,v\nN,10\nTotal,10\n", 1, "skiprows=[2]"),
        ("r,v\nN,10\nS,20\n,31\n", 3, "pd.read_csv('t.csv')"),
        ("firm,v\nShell,10\nBP,20\nTotal,45\n", 3, "rows labelled 'Total'"),
        ("id,firm,v\n1,Shell,10\n2,BP,20\n3,Total,45\n", 3, "rows labelled 'Total'"),
        ("firm,v\nShell,10\nTotal Energies,10\n", 2, "rows labelled 'Total Energies'"),
        pytest.param("r,i,v\n" + "N,a,1\nN,b,4\nN Total,,5\n" * 101, 303, "and 96 more", id="many-totals"),
        pytest.param("r,v\n" + "x,1\n" * 100_001 + ",100001\n", 100_002, "may be totals", id="late-total"),
        ("Account:,12345\nPeriod:,March\n\nday,sum\n2026-03-01,10\n2026-03-02,20\n", 2, "skiprows=3"),
        ("# All data, web\nPage,Views\n/a,1\n", 1, "skiprows=1"),
        ("# id,name\n1,Al\n", 1, "# id (number)"),
        ("a,b\nx,1\n\nc,d\ny,5\n", 3, "Another table may start at row 4"),
        ("r,2025,,2026,\n,Q1,Q2,Q1,Q2\nN,1,2,3,4\n", 1, "['r', '2025 Q1', '2025 Q2', '2026 Q1', '2026 Q2']"),
        ("r,i,v\nN,a,1\n,b,5\nS,a,2\n", 3, "fill it down"),
        ("a,b\n01/02/2026,1\n", 1, "the day or the month first"),
        ("a,b\nx,$5\ny,(7)\n", 2, "numbers written as text"),
        ("a,b\nNorth,1\nnorth,2\n", 2, "in several ways"),
        ("a,b\nx,1\ny,2\nz,3\nDoe, Jo,2\n", 4, "Row 5 is the first with more cells"),
        ('a,b\n1,"urgent\n2,fine\n', 2, "quoting=3"),
        pytest.param(f"a,b\n{MANY}soon,x\n", 60_001, "but also 'soon'", id="late-word"),
        pytest.param(f"a,b\n{MANY}7,Grüße aus Köln\n", 60_001, "encoding='cp1252'", id="late-accent"),
    ],
)
def test_a_csv_file_is_profiled(written, rows, told):
    [profile] = json.loads(read(written.encode("cp1252"), "table", "t.csv"))
    assert profile["rows"] == rows
    assert told in "\n".join([profile["opening"], *profile["columns"], *profile["notes"]])


def sheet_profile(rows, merges):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merges.split():
        book.active.merge_cells(cells)
    book.save(saved := io.BytesIO())
    [profile] = json.loads(read(saved.getvalue(), "zip", "t.xlsx"))
    return profile


def test_merged_cells_name_each_column_and_label_each_row_that_they_span():
    rows = [["Report"], ["Region", 2025, None, "Cost"], [None, "Q1", "Q2"], ["N", 1, 2, 9], [None, 3, 4]]
    profile = sheet_profile(rows, "A1:D1 A2:A3 B2:C2 D2:D3 A4:A5 D4:D5")
    assert "skiprows=2, header=0, names=['Region', '2025 Q1', '2025 Q2', 'Cost']" in profile["opening"]
    assert "df[['Region']].ffill()" in profile["opening"] and "| N | 3 | 4 |  |" in profile["sample"]
    assert "'Cost' has merged cells" in profile["notes"][-1]

    with_gap = sheet_profile([["r", "i", "v"], ["N", "a", 1], [None, "b", 5], [None, "c", 2]], "A2:A3")
    assert "ffill" not in with_gap["opening"] and "'r' has merged cells" in with_gap["notes"][0]


@pytest.mark.parametrize(
    ("name", "written", "opening"),
    [
        ("t.txt", "Ort\tLand\r\n東京\tJP\r\nKöln\tDE\r\n".encode("utf-16"), r"sep='\t', encoding='utf-16'"),
        ("t.txt", b"a|b\nx|1\ny|2\n", "sep='|'"),
        ("export", b"a,b\nx,1\ny,2\n", "read_csv('export')"),
        ("t.jsonl", b'{"a": 1}\n\n{"zip": "021"}\n', "lines=True, convert_dates=False, dtype={'zip': 'str'}"),
        ("t.json", b'{\n"a": 1\n}\n', None),
        ("t.txt", b'{"level": "info"}\n{"level": "warn"}\n', None),
        ("t.txt", b"Dear all, hello\nWell, it broke\nThanks, Jo\n", None),
        (
            "t.txt",
            b"2026-01-01 10:00:00,123 up\n2026-01-01 10:00:01,456 on\n2026-01-01 10:00:02,7 off\n",
            None,
        ),
        ("t.txt", b"INFO|web|started\nINFO|db|ready\nWARN|db|slow\n", None),
        ("Makefile", b"all:\n\tmake a\n\tmake b\n\tmake c\n", None),
    ],
)
def test_text_is_profiled_only_if_it_is_a_table(name, written, opening):
    found = json.loads(read(written, "text", name))
    assert [(table["rows"], opening in table["opening"]) for table in found] == [(2, True)] * bool(opening)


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


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def test_nor_is_one_in_a_posted_zip_and_other_archives_stay_as_they_are():
    files = {"north/été.csv": b"a,b\n=1+1,2\n", "run.py": b"=1", "empty/": b""}
    sent = zipfile.ZipFile(io.BytesIO(as_text("out.ZIP", zipped(files))))
    assert {name: sent.read(name) for name in sent.namelist()} == files | {"north/été.csv": b"a,b\n'=1+1,2\n"}
    harmless, large = zipped({"a.csv": "a,b\n-1,2\n"}), zipped(files | {"large": bytes(MAX_BYTES)})
    for content in (harmless, large, zipped(files)[:-30], zipped(files)[20:], b"no zip"):
        assert as_text("out.zip", content) == content

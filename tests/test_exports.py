"""Tables as hospitals export them give the reports of the clean table, or say why they cannot."""

import csv
import datetime
import gzip
import html
import io
import json
import random

import openpyxl
import pandas as pd
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

import sufo_core
from sufo_core import SufoError
from sufo_core.config.data import Data
from sufo_core.config.study_file import read_study_file
from sufo_core.corpus.cells import Layout
from sufo_core.corpus.chunks import read_rows_in_chunks
from sufo_core.corpus.markup import without_markup
from sufo_core.corpus.notes import Notes
from sufo_core.corpus.reports import read_corpus
from sufo_core.corpus.rows import read_rows
from sufo_core.corpus.table import read_table
from sufo_core.drafting.columns import Columns, guess_columns
from tests.support import FILLER, edit

HEADER = ["id", "patient", "grade", "text"]


def clean(count=36, seed=0):
    rng = random.Random(seed)
    return [
        [
            f"{n:05}",
            f"P{n // 3}",
            ["low", "mid", "high"][n // 3 % 3],
            " ".join(rng.choices(FILLER, k=14)),
        ]
        for n in range(count)
    ]


ROWS = clean()


def delimited(rows, separator=",", end="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end).writerows(rows)
    return text.getvalue()


def xlsx(rows, change=lambda sheet: None):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append([cell or None for cell in row])
    change(book.active)
    book.save(data)
    return data.getvalue()


def xls(rows):
    """With the ids as numbers that are shown with zeros, and the last row hidden."""
    book, data, padded = xlwt.Workbook(), io.BytesIO(), xlwt.easyxf(num_format_str="00000")
    sheet = book.add_sheet("Reports")
    for number, row in enumerate(rows):
        for column, cell in enumerate(row):
            is_id = column == 0 and cell.isdigit()
            sheet.write(number, column, *((int(cell), padded) if is_id else (cell,)))
    sheet.row(len(rows) - 1).hidden = True
    book.save(data)
    return data.getvalue()


def study(folder, data, name="table.csv", **given):
    (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return sufo_core.init(folder / name, folder / "study.toml", minutes=0, **given)


def reports(study_file):
    corpus = read_corpus(study_file)
    data, labels = corpus.settings.data, corpus.tasks["grade"].labels
    columns = [corpus.table[data.group].str.strip(), labels, corpus.reports["text"]]
    return pd.concat(columns, axis=1).reset_index().to_numpy().tolist()


def merge_down(sheet):
    for top in range(2, 38, 3):
        for column in "BC":
            sheet.merge_cells(f"{column}{top}:{column}{top + 2}")


def show_zeros(sheet):
    for (cell,) in sheet["A2:A37"]:
        cell.value, cell.number_format = int(cell.value), "00000"


def hide(sheet):
    sheet.row_dimensions[3].hidden = sheet.row_dimensions[5].hidden = True
    old = sheet.parent.create_sheet("old", 0)
    old.sheet_state = "hidden"
    for row in [HEADER, *clean(60, seed=1)]:
        old.append(row)


def boxed(rows, edge="", joint="+"):
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [edge + " | ".join(map(str.ljust, row, widths)) + edge[::-1] for row in rows]
    rule = f"-{joint}-".join("-" * width for width in widths)
    return "\n".join([*[rule] * bool(edge), lines[0], rule, *lines[1:], *[rule] * bool(edge), ""])


RUN_ON = ["Run on:", "2024-03-01", "Run by:", "export job"]
EXPORTS = {
    "merged cells": (xlsx([HEADER, *ROWS], merge_down), ""),
    "ids shown with zeros": (xlsx([HEADER, *ROWS], show_zeros), ""),
    "hidden rows and sheet": (xlsx([HEADER, *ROWS], hide), "2 rows hidden or filtered out"),
    "old workbook": (xls([HEADER, *ROWS]), "1 row hidden"),
    "run-on line": (xlsx([["Export"], RUN_ON, HEADER, *ROWS]), "2 rows above the header"),
    "parameters": (delimited([["Site", "North", "Unit", "Urology"], [], HEADER, *ROWS]), "above"),
    "two header rows": (
        delimited([["id", "patient", "Pathology", ""], ["", "", *HEADER[2:]], *ROWS]),
        "",
    ),
    "totals": (xlsx([HEADER, *ROWS, ["Total", 12, "", 36]]), "1 row of totals, not used: row 38"),
    "remark": (delimited([HEADER, *ROWS, [], ["Confidential, do not forward"]]), "footer"),
    "psql": (boxed([HEADER, *ROWS]) + "(36 rows)\n", "1 row of dashes"),
    "mysql": (boxed([HEADER, *ROWS], "| ") + "36 rows in set (0.01 sec)\n", "2 rows of dashes"),
    "sqlcmd": (
        boxed([HEADER, *ROWS], joint=" ").replace(" | ", "   ") + "\n(36 rows affected)\n",
        "1 row with a footer",
    ),
    "decimal commas": (delimited([[*HEADER, "g"], *([*row, "1,5"] for row in ROWS)], ";"), ""),
    "short rows": (delimited([[*HEADER, "note"], [*ROWS[0], ""], *ROWS[1:]]), "35 rows with cells"),
    "only short rows": (delimited([[*HEADER, "note"], *ROWS]), "36 rows with cells missing"),
    "rows twice": (delimited([HEADER, *ROWS, *ROWS[:5]]), "5 rows that repeat an earlier one"),
    "gzip": (gzip.compress(delimited([HEADER, *ROWS], ";").encode("utf-16")), ""),
    "JSON array": (json.dumps([dict(zip(HEADER, row, strict=True)) for row in ROWS], indent=1), ""),
    "wrapped JSON": (
        json.dumps({"rows": [dict(zip(HEADER, row, strict=True)) for row in ROWS]}),
        "",
    ),
}


@pytest.mark.parametrize("kind", EXPORTS)
def test_an_export_gives_the_clean_reports_and_says_what_it_passed_over(tmp_path, kind):
    data, note = EXPORTS[kind]
    study_file = study(tmp_path, data)
    assert reports(study_file) == ROWS
    assert note in str(sufo_core.check(study_file))


def as_rtf(text):
    plain = "".join(c if c.isascii() else f"\\u{ord(c)}?" for c in text).replace("\n", "\\par ")
    return "{\\rtf1\\ansi{\\fonttbl{\\f0 Arial;}}\\f0 " + plain + "}"


def as_html(text):
    return (
        "<div>" + "".join(f"<p>{html.escape(line)}</p>\n" for line in text.split("\n")) + "</div>"
    )


ENDINGS = ["", '\nMargin <1 mm, "close"; see A|B.', "\nVésicule séminale: envahie à gauche"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    endings=st.lists(st.sampled_from(ENDINGS), min_size=18, max_size=18),
    markup=st.sampled_from([str, as_rtf, as_html]),
    in_lines=st.booleans(),
    above=st.sampled_from([[], [["Export"], []], [RUN_ON]]),
    below=st.sampled_from([[], [[], ["(18 rows affected)"]], [["Total", "18"]]]),
    between=st.sampled_from([None, [], "header"]),
    kind=st.sampled_from([*",;\t|", "xlsx", "xls", "json", "jsonl", "parquet"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    end=st.sampled_from(["\n", "\r\n"]),
    packed=st.booleans(),
)
def test_one_table_written_in_many_ways_reads_the_same(
    tmp_path_factory, endings, markup, in_lines, above, below, between, kind, encoding, end, packed
):
    expected = [[*row[:3], row[3] + own] for row, own in zip(clean(18), endings, strict=True)]
    header, rows = HEADER, [[*row[:3], markup(row[3])] for row in expected]
    if in_lines := in_lines and sum("\n" in row[3] for row in rows) > 0:
        header = [*HEADER, "LINE"]
        rows = [
            [*row[:3], line, str(number)]
            for row in rows
            for number, line in reversed(list(enumerate(row[3].split("\n"), start=1)))
        ]
    gap = [] if between is None else [header if between else []]
    grid = [*above, header, *rows[:7], *gap, *rows[7:], *below]
    records = [dict(zip(header, row, strict=True)) for row in rows]
    data = {
        "xlsx": lambda: xlsx(grid),
        "xls": lambda: xls(grid),
        "json": lambda: json.dumps(records, ensure_ascii=False).encode(encoding),
        "jsonl": lambda: end.join(map(json.dumps, records)).encode(encoding),
        "parquet": lambda: pd.DataFrame(records).to_parquet(),
    }.get(kind, lambda: delimited(grid, kind).replace("\n", end).encode(encoding))()
    path = tmp_path_factory.getbasetemp() / "export"
    path.write_bytes(gzip.compress(data) if packed else data)

    found = guess_columns(read_table(path, [], every_column=True), Columns())
    line = "LINE" if in_lines else None
    assert found == Columns(("text",), ("grade",), (), "id", "patient", line=line)
    read = read_rows(
        data := Data(path=path.name, id="id", text="text", line=line), path, HEADER[1:3]
    )
    chunks = list(read_rows_in_chunks(data, path, [*HEADER[1:3], "absent"], size=7))
    assert pd.concat(chunk.texts for chunk in chunks).equals(read.texts)
    assert read.table[HEADER[:3]].join(read.texts["text"]).to_numpy().tolist() == expected
    if kind not in ("json", "jsonl", "parquet"):
        counted = {int(row) for rows in read.notes.rows.values() for row in rows}
        unused = set(range(1, len(grid) + 1)) - counted - set(read.id_of_row.index)
        assert [grid[row - 1] for row in unused if grid[row - 1]] == [header]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("closing", [1, 20, None])
def test_a_stray_quotation_mark_swallows_no_row(tmp_path, separator, closing):
    rows = clean()
    rows[4][3] = '"' + rows[4][3]
    if closing:
        rows[4 + closing][3] += ' 2"'
    lines = [separator.join(row) for row in (["Export"], HEADER, *rows)]
    assert reports(study(tmp_path, "\n".join(lines))) == rows


@pytest.mark.parametrize(
    "more",
    [
        "\nApex | left | 3+4 | 2 mm\nBase | left | 3+3 | 1 mm",
        "\n \n" * 9 + "after empty lines",
        "\n1 | left | 3+4 | 2 mm" * 9 + "\nSigned.",
    ],
)
def test_lines_inside_a_quoted_report_stay_in_it(tmp_path, more):
    rows = clean()
    rows[4][3] += more
    assert reports(study(tmp_path, delimited([HEADER, *rows], "|"))) == rows


def test_a_quoted_report_with_a_comma_in_each_line_stays_whole(tmp_path):
    rows = [["the apex, cut thin\n" * 4 + "and signed", "low"], ["no more", "mid"]]
    (path := tmp_path / "a.csv").write_text(delimited([["text", "grade"], *rows]))
    assert read_table(path, ["text", "grade"]).to_numpy().tolist() == rows


def test_names_that_repeat_under_a_wide_heading_take_it_and_a_header_row_can_be_chosen(tmp_path):
    rows = [["", "Left", "", "Right", ""], ["id", "grade", "text", "grade", "note"]]
    (path := tmp_path / "a.csv").write_text(delimited(rows + [[*row, "x"] for row in ROWS]))
    names = read_table(path, [], every_column=True).columns.tolist()
    assert names == ["id", "Left grade", "text", "Right grade", "note"]
    assert "Right" in read_table(path, [], Layout(header_row=1), every_column=True)


@pytest.mark.parametrize(
    ("number_format", "shown"),
    [("000\\-00\\-0000", "000-40-0037"), ('"S"0000', "S400037"), ("0.00", "400037")],
)
def test_a_number_is_padded_as_its_format_says(tmp_path, number_format, shown):
    def change(sheet):
        sheet["A2"].number_format = number_format

    (path := tmp_path / "a.xlsx").write_bytes(
        xlsx([["id", "n"], [400037, 4000370000000001]], change)
    )
    assert read_table(path, ["id", "n"]).iloc[0].tolist() == [shown, "4000370000000001"]


def test_text_cut_every_so_many_characters_is_joined_without_a_break(tmp_path):
    rows = [[*row[:3], " ".join([row[3]] * 9)] for row in ROWS]
    lines = [
        [*row[:3], row[3][at : at + 200], at // 200 + 1]
        for row in rows
        for at in range(0, len(row[3]), 200)
    ]
    study_file = study(tmp_path, delimited([[*HEADER, "LINE"], *lines]))
    assert reports(study_file) == rows
    edit(tmp_path / "table.csv", f"00000,P0,low,{lines[1][3]}", f"00000,P0,mid,{lines[1][3]}")
    with pytest.raises(SufoError, match="rows of one report differ in column 'grade': row 2, 3"):
        read_corpus(study_file)


def redcap(*, grade_of_record):
    rows = [
        ["record_id", "redcap_repeat_instrument", "redcap_repeat_instance", "sex", "grade", "text"]
    ]
    for n, (_, patient, grade, text) in enumerate(ROWS):
        if n % 3 == 0:
            rows.append([patient, "", "", n % 2, grade * grade_of_record, ""])
        rows.append([patient, "pathology", n % 3 + 1, "", grade * (not grade_of_record), text])
    return delimited(rows)


@pytest.mark.parametrize("grade_of_record", [False, True])
def test_redcaps_repeating_instruments_give_a_report_an_instance(tmp_path, grade_of_record):
    study_file = study(tmp_path, redcap(grade_of_record=grade_of_record))
    assert list(read_study_file(study_file).tasks) == ["grade"]
    assert sorted(row[1:] for row in reports(study_file)) == sorted(row[1:] for row in ROWS)
    assert "12 rows of REDCap's other forms" in str(sufo_core.check(study_file))


def test_repeated_and_missing_ids_are_kept_and_explained(tmp_path):
    rows = clean()
    rows[30][0], rows[9][0] = rows[0][0], ""
    study_file = study(tmp_path, delimited([["Accession No.", *HEADER[1:]], *rows]))
    corpus = read_corpus(study_file)
    assert corpus.table.index[[0, 1, 30]].tolist() == ["00000", "00001", "00000 #2"]
    assert corpus.kept.at["00000 #2", "Accession No."] == "00000"
    assert corpus.reports.at["00000 #2", "group"] == "00000"
    empty, repeat = sufo_core.check(study_file).notes
    assert (empty[-7:], repeat[-7:]) == ("row 11.", "row 32.")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gbk", "前列腺腺癌\uff0c切缘阴性\uff0c未见精囊侵犯"),
        ("cp949", "전립선 선암종, 절제연 음성, 정낭 침범 없음"),
        ("cp932", "前立腺癌、切除断端は陰性です"),
        ("cp1251", "Аденокарцинома предстательной железы, края резекции чистые"),
        ("cp1250", "Gruczolakorak stercza, marginesy wolne, węzły chłonne bez przerzutów"),
    ],
)
def test_an_encoding_is_found_and_named(tmp_path, encoding, text):
    rows = [[*row[:3], f"{n} {text}"] for n, row in enumerate(ROWS)]
    (path := tmp_path / "a.csv").write_bytes(delimited([HEADER, *rows]).encode(encoding))
    assert read_table(path, HEADER, notes=(notes := Notes())).to_numpy().tolist() == rows
    assert "set `encoding`" in notes.sentences()[0]


def test_a_bad_byte_in_utf_8_is_refused_by_its_row_and_an_encoding_can_be_given(tmp_path):
    rows = [[*row[:3], f"Größe\n{row[3]}"] for row in ROWS]
    text = delimited([HEADER, *rows])
    with pytest.raises(SufoError, match="row 9 has a byte that is not UTF-8"):
        study(tmp_path, text.encode().replace(b"00007,P2", b"00007,\x96P2"))
    study_file = study(tmp_path, text)
    (tmp_path / "table.csv").write_bytes(text.encode("cp850"))
    edit(study_file, "[data]", '[data]\nencoding = "cp-none"')
    with pytest.raises(SufoError, match="'cp-none' is unknown"):
        reports(study_file)
    edit(study_file, "cp-none", "cp850")
    assert reports(study_file) == rows


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("<html><head><style>p {}</style></head><p>a&nbsp;&lt;1</p><p>b<br>c</p>", "a <1\nb\nc"),
        ("<table><tr><td>Grade</td><td>10<sup>3</sup></td></tr></table>", "Grade\t10³"),
        ("PSA <4 for <NAME>,\nx<y and z>2<br/>end", "PSA <4 for <NAME>,\nx<y and z>2\nend"),
        ("margin <1 mm, <b>typed</b> &amp; so", "margin <1 mm, <b>typed</b> &amp; so"),
        (r"{\rtf1\ansi\ansicpg1252 caf\'e9\par \u-10179?\u-8704?}", "café\n😀"),
    ],
)
def test_markup_goes_and_what_only_looks_like_it_stays(cell, text):
    assert without_markup(pd.Series([cell]), Notes()).item() == text


@pytest.mark.parametrize("dated", [datetime.date(2024, 3, 4), "04-Mar", "3/4/2024"])
def test_a_label_that_excel_made_a_date_is_refused_until_it_is_merged(tmp_path, dated):
    rows = [[*row[:2], dated if row[2] == "low" else row[2], row[3]] for row in ROWS]
    with pytest.raises(SufoError, match=r"row 2, 3, 4, 11.* Excel turns"):
        study(tmp_path, xlsx([HEADER, *rows]))
    study_file = study(tmp_path, xlsx([HEADER, *ROWS]))
    (tmp_path / "table.csv").write_bytes(xlsx([HEADER, *rows]))
    edit(study_file, 'label = "grade"', f'label = "grade"\nmerge = {{ "{dated}" = "low" }}')
    assert reports(study_file) == ROWS


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (b"%PDF-1.7\n\xe2\xe3", "a PDF"),
        (b"MSH|^~\\&|LAB|\rPID|1||123|\r", "HL7"),
        (b'{\n"resourceType": "Bundle", "entry": [{"resource": {}}]}', "FHIR"),
        (b'<?xml version="1.0"?><Bundle/>', "FHIR"),
    ],
)
def test_what_is_out_of_scope_is_named(tmp_path, data, kind):
    with pytest.raises(SufoError, match=f"{kind}.*does not read"):
        study(tmp_path, data)

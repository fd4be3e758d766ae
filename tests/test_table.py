import csv
import io

import pytest

from sufo_core import SufoError
from sufo_core.corpus.table import read_table

HEADER = ["id", "grade", "report text"]
ROWS = [
    ["007", "None", 'Prostate, 45 g; "left lobe"\nsecond line: 3 µm from the margin'],
    ["008", "NA", "Vésicule séminale: envahie à gauche – très étendu"],
    ["010", "", "The margins are free of tumour in all the sections that were examined."],
]


def saved(rows=(HEADER, *ROWS), encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue().encode(encoding)


def read(tmp_path, data, columns=HEADER):
    (tmp_path / "table.csv").write_bytes(data)
    return read_table(tmp_path / "table.csv", columns)


SAVED_FORMS = {
    "clean": saved(),
    "semicolons": saved(delimiter=";"),
    "tabs": saved(delimiter="\t"),
    "byte-order mark": saved(encoding="utf-8-sig"),
    "UTF-16": saved(encoding="utf-16", delimiter="\t"),
    "Windows-1252": saved(encoding="cp1252"),
    "CRLF": saved().replace(b"\n", b"\r\n"),
    "title": saved([["Registry export"], [], HEADER, *ROWS]),
    "empty rows": saved([HEADER, ROWS[0], [], ["", "", ""], *ROWS[1:], []]),
    "header again": saved([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "other case": saved([[" ID", "Grade ", "Report_Text"], *ROWS]),
    "empty columns": saved([[*row, "", ""] for row in (HEADER, *ROWS)]),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, form):
    assert read(tmp_path, SAVED_FORMS[form]).to_numpy().tolist() == ROWS


def test_noisy_ocr_in_utf_8_is_not_taken_for_another_encoding(tmp_path):
    text = "• ~· ■ ~· ■"
    assert read(tmp_path, saved([HEADER, ["1", "a", text]]))["report text"].item() == text


def test_a_report_longer_than_the_csv_modules_limit_is_whole(tmp_path):
    text = "word " * 40_000
    assert read(tmp_path, saved([HEADER, ["1", "a", text]]))["report text"].item() == text


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"id,grade,report text\n1,a,fine\n2,b,private, words\n", "row 3: 4 cell"),
        (b"id,grade,report text\n1,a,first line\nprivate words\n", "row 3: 1 cell"),
        (b'id,grade,report text\n1,a,fine\n2,b,"private\nwords\n3,a,x\n', "row 3: a quotation"),
        (b'id,grade,report text\n1,a,fine\n2,b,"private wor', "row 3: a quotation"),
        (b"id,grad,report text\n1,a,private\n", "no column named 'grade'.*Did you mean 'grad'"),
        (b"1,a,private words\n2,b,more\n", "no column named 'id'"),
        (b"id,grade,Grade,report text\n1,a,b,private\n", "two columns named 'grade'"),
        (b"id,grade,report text\n", "no reports"),
        (b"", "is empty"),
        (bytes(range(256)) * 20, "not a text table"),
    ],
)
def test_a_bad_file_is_refused_by_cause_without_quoting_a_report(tmp_path, data, message):
    with pytest.raises(SufoError, match=message) as refusal:
        read(tmp_path, data)
    assert "private" not in str(refusal.value)

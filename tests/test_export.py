import json

import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.escape import unescape

import sufo_core
from sufo_core import SufoError
from sufo_core.config.categories import NO_VALUE
from sufo_core.review.export import with_unjudged_hidden
from sufo_core.review.formats import FORMATS
from sufo_core.review.session import Review
from sufo_core.spreadsheet import xlsx_bytes
from sufo_core.study.reader import Study
from tests.support import SECRET, edit, make_rows, write_rows

ODD_IDS = ["=1+1", "-007", "1E5", "12345678901234567890", "@é 😀", "<r>x & y</r>", "NA", "_x000D_"]


def read(path):
    """Every cell as text."""
    if path.suffix == ".xlsx":
        header, *rows = openpyxl.load_workbook(path).worksheets[0].iter_rows()
        assert {cell.data_type for row in rows for cell in row} <= {"s", "n"}
        records = [
            {h.value: cell.value for h, cell in zip(header, row, strict=True)} for row in rows
        ]
    elif path.suffix == ".jsonl":
        records = list(map(json.loads, path.read_text("utf-8").splitlines()))
    elif path.suffix == ".parquet":
        records = pd.read_parquet(path).astype(object).to_dict("records")
    else:
        records = pd.read_csv(path, dtype=str, keep_default_na=False).to_dict("records")
    return pd.DataFrame(records, dtype=object).map(lambda cell: "" if pd.isna(cell) else str(cell))


@pytest.fixture
def reviewed(study):
    review = Review(study, "colour", "=tester")
    first, second, third, fourth = review.unseen[:4]
    unflagged = next(one for one in study.labels("colour") if one not in review.queue)
    review.judge(first, "wrong_label", corrected_label=NO_VALUE, note=f"@{SECRET} é")
    review.skip(second, note="later")
    review.judge(unflagged, "clear")
    for name, category in {"a": "clear", "b": "boundary"}.items():
        Review(study, "colour", name).judge(third, category)
    return first, second, third, fourth, unflagged


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format_has_a_row_for_each_final_verdict(study, reviewed, tmp_path, suffix):
    def exported(**options):
        sufo_core.export(study.folder, tmp_path / f"out{suffix}", **options)
        return read(tmp_path / f"out{suffix}").query("task == 'colour'")

    guard = "'" if suffix == ".csv" else ""
    table = exported()
    columns = ["rank", "report_id", "review", "hard_outlier", "corrected_label", "reviewer"]
    assert table[columns].iloc[[0, 1, 2, 3, -1]].to_numpy().tolist() == [
        ["1", reviewed[0], "reviewed", "yes", "(no value)", f"{guard}=tester"],
        ["2", reviewed[1], "skipped", "", "", ""],
        ["3", reviewed[2], "unresolved", "", "", "a; b"],
        ["4", reviewed[3], "unseen", "", "", ""],
        ["", reviewed[4], "reviewed", "no", "", f"{guard}=tester"],
    ]
    assert table["answers"].iloc[2] == "a: Label is right and the report is clear; b: Boundary"
    assert len(table) == len(Review(study, "colour", "a").queue) + 1
    history = exported(history=True)
    assert history["kind"].tolist() == ["verdict", "skip", "verdict", "verdict", "verdict"]
    assert history["shown_prediction"].iloc[0] == table["suggested_label"].iloc[0] != ""
    assert SECRET not in table.to_csv() + history.to_csv()
    assert exported(notes=True)["note"][:3].tolist() == [f"{guard}@{SECRET} é", "later", ""]
    assert exported(text=True)["text"].iloc[0] == study.reports.at[reviewed[0], "text"]


def test_ids_and_kept_columns_come_back_exactly(project, tmp_path):
    rows = [row | {"+site": f"0{index}", "label": "mine"} for index, row in enumerate(make_rows())]
    for row, odd in zip(rows, ODD_IDS, strict=False):
        row["id"] = odd
    write_rows(project / "reports.csv", rows)
    with pytest.raises(SufoError, match="Add it to `keep`"):
        sufo_core.export(project / "study", columns=["+site"])
    edit(project / "study.toml", "epochs = 4", "epochs = 1")
    edit(project / "study.toml", 'id = "id"', 'id = "id"\nkeep = ["+site", "label"]')
    review = Review(
        Study(sufo_core.run(project / "study.toml", project / "study", progress=False)), "size", "a"
    )
    for odd in ODD_IDS:
        review.judge(odd, "clear")

    assert "+site" not in sufo_core.export(project / "study")
    for suffix in (".xlsx", ".parquet", ".jsonl"):
        sufo_core.export(project / "study", tmp_path / f"o{suffix}", columns=["+site", "label"])
        table = read(tmp_path / f"o{suffix}").query("category == 'clear'")
        assert dict(table[["report_id", "+site"]].to_numpy()) == {
            odd: f"0{i}" for i, odd in enumerate(ODD_IDS)
        }
        assert set(table["label (your table)"]) == {"mine"}
    sufo_core.export(project / "study", tmp_path / "o.csv", columns="+site")
    assert {"'=1+1", "-007", "1E5", "NA"} <= set(read(tmp_path / "o.csv")["report_id"])
    assert "'+site" in read(tmp_path / "o.csv")


def test_the_workbook_explains_every_column_and_counts_by_model(study, reviewed, tmp_path):
    for history in (True, False):
        table = sufo_core.export(
            study.folder, tmp_path / "o.xlsx", history=history, text=True, notes=True
        )
        sheets = pd.read_excel(tmp_path / "o.xlsx", sheet_name=None)
        meanings = sheets["Codebook"].set_index("name")["meaning"]
        assert "From the study's table." not in meanings[table.columns].tolist()
    assert list(sheets) == ["Verdicts", "Categories by model", "Agreement", "Codebook"]
    counts = sufo_core.show(study.folder, "hard_outliers")
    assert sheets["Categories by model"].to_numpy().tolist() == counts.to_numpy().tolist()
    assert "Wrongly labeled" in sheets["Categories by model"]
    assert openpyxl.load_workbook(tmp_path / "o.xlsx").active.freeze_panes == "A2"


def test_a_text_past_excels_limit_goes_on_in_the_next_column(tmp_path):
    texts = ["a\x0cb" * 25_000, "😀" * 20_000, "short"]
    (tmp_path / "o.xlsx").write_bytes(xlsx_bytes({"Long": pd.DataFrame({"text": texts})}))
    cells = read(tmp_path / "o.xlsx").map(unescape)
    assert cells.sum(axis=1).tolist() == texts
    assert max(len(cell.encode("utf-16le")) // 2 for cell in cells.to_numpy().flat) == 32_767


@pytest.mark.parametrize("suffix", FORMATS)
def test_an_export_replaces_no_file_of_the_users(study, tmp_path, suffix):
    mine, path = pd.DataFrame({"task": ["a"], "text": ["b"]}), tmp_path / f"mine{suffix}"
    {
        ".csv": lambda: mine.to_csv(path, index=False),
        ".xlsx": lambda: (
            sufo_core.export(study.folder, path),
            openpyxl.load_workbook(path).save(path),
        ),
        ".parquet": lambda: mine.to_parquet(path),
        ".jsonl": lambda: mine.to_json(path, orient="records", lines=True),
    }[suffix]()
    with pytest.raises(SufoError, match="not an earlier export"):
        sufo_core.export(study.folder, path)


@pytest.mark.parametrize("history", [False, True])
def test_a_preview_hides_the_answers_on_what_the_viewer_has_not_judged(study, reviewed, history):
    table = sufo_core.export(study.folder, history=history, notes=True)
    seen = with_unjudged_hidden(study, table, "A").filter(regex="^(?!.*hint)").to_csv()
    assert ("Boundary" in seen, "Wrongly" in seen, "wrong_label" in seen, SECRET in seen) == (
        True,
        False,
        False,
        False,
    )


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
@pytest.mark.parametrize("change", [{"mine": "seen"}, {"hint": "ask the lab"}])
def test_an_export_that_someone_has_edited_is_not_replaced(study, tmp_path, suffix, change):
    path = tmp_path / f"outliers{suffix}"
    edited = sufo_core.export(study.folder, path).assign(**change)
    Review(study, "colour", "a").judge("0007", "clear")
    sufo_core.export(study.folder, path)
    path.write_bytes(kept := FORMATS[suffix].write(study, edited))
    with pytest.raises(SufoError, match="has been edited"):
        sufo_core.export(study.folder, path)
    assert path.read_bytes() == kept

"""The exported workbook in LibreOffice. It needs `soffice`, with Calc."""

import subprocess

import pandas as pd

import sufo_core
from sufo_core.review.session import Review
from sufo_core.study.reader import Study

FORMULA = "=1+1"


def test_the_workbook_is_read_as_it_was_written(example, tmp_path):
    review = Review(Study(example), "primary_gleason", "Tester")
    review.judge(review.unseen[0], "boundary", note=FORMULA)
    sufo_core.export(example, book := tmp_path / "outliers.xlsx", text=True, notes=True)
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "ods", book]
    subprocess.run(command, cwd=tmp_path, check=True)
    written, saved = (
        pd.read_excel(path, sheet_name=None, engine="calamine")
        for path in (book, book.with_suffix(".ods"))
    )
    assert list(saved) == list(written)
    for name, sheet in written.items():
        # LibreOffice keeps runs of spaces, but this reader does not give them back.
        own, theirs = (one.replace(r"\s+", " ", regex=True) for one in (sheet, saved[name]))
        pd.testing.assert_frame_equal(own, theirs)
    assert FORMULA in next(iter(saved.values()))["note"].tolist()

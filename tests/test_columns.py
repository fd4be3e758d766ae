"""Which column is guessed to be what."""

import pandas as pd
import pytest

from sufo_core.drafting.columns import Columns, guess_columns

ROWS = range(120)
TABLE = pd.DataFrame(
    {
        "patient_age": [40 + n * 7 % 45 for n in ROWS],
        "PatientSex": ["MF"[n // 3 % 2] for n in ROWS],
        "patient_weight": [f"{60 + n % 50}.5" for n in ROWS],
        "Patient DOB": [f"19{n // 3 + 10}-01-02" for n in ROWS],
        "PAT_ZIP": [10000 + n % 30 for n in ROWS],
        "provider_id": [f"D{n % 15:04}" for n in ROWS],
        "Alter": [40 + n % 40 for n in ROWS],
        "pT": [f"T{n % 6}" for n in ROWS],
        "accession": [f"S23-{n}" for n in ROWS],
        "text": [f"the sample number {n} was cut" for n in ROWS],
    }
).astype(str)


def guess(**columns):
    return guess_columns(TABLE.assign(**columns).astype(str), Columns())


def test_no_age_sex_stage_or_shared_code_is_taken_for_the_patient_or_a_task():
    assert guess() == Columns(("text",), ("pT",), id="accession")


@pytest.mark.parametrize(
    "name",
    [
        *("mrn", "PAT_ID", "PAT_MRN_ID", "patientId", "PATID", "Patient #", "pt_no", "USUBJID"),
        *("Medical Record Number", "Hospital No.", "NHS number", "person_id", "Patientennummer"),
    ],
)
def test_the_patient_is_known_by_any_style_of_name_and_before_the_visit(name):
    visits = [f"9{n // 2:05}" for n in ROWS]
    found = guess(PAT_ENC_CSN_ID=visits, **{name: [n // 20 for n in ROWS]})
    assert (found.id, found.group) == ("accession", name)
    assert name in found.reasons["group"]


@pytest.mark.parametrize("form", ["{:08}", "K{}", "a3f{:x}-77", "4000{}"])
def test_the_patient_is_known_by_the_cells_alone(form):
    assert guess(kennung=[form.format(n // 3) for n in ROWS]).group == "kennung"


def test_a_specimens_parts_and_a_line_of_therapy_are_no_lines_of_a_report():
    accession, numbers = [f"S23-{n // 2}" for n in ROWS], [n % 2 + 1 for n in ROWS]
    for name in ("part", "therapy_line"):
        found = guess(accession=accession, **{name: numbers})
        assert (found.line, found.id, found.unique_ids) == (None, "accession", False)


def test_columns_of_answers_are_models_and_no_tasks():
    stage, organ = ["I", "II", "III"] * 40, [f"organ {n % 20}" for n in ROWS]
    answers = {"stage_gpt_4o": stage, "organ_gpt_4o": organ, "Llama3 Stage": stage, "pred": stage}
    asides = {"stage_gpt_4o_confidence": ["high", "low"] * 60, "stage_clinical": stage[::-1]}
    found = guess(stage=stage, organ=organ, **answers, **asides)
    assert found.labels == ("pT", "stage", "organ", "stage_clinical")
    assert found.answers == {
        "gpt-4o": {"stage": "stage_gpt_4o", "organ": "organ_gpt_4o"},
        "llama3": {"stage": "Llama3 Stage"},
        "pred": {"stage": "pred"},
    }

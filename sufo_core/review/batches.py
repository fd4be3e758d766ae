"""Where each batch stands: its final labels, who gave them, and how accurate the model has been."""

import numpy as np
import pandas as pd

from sufo_core.config.categories import CLEAR, NO_VALUE, NOT_REPORTED
from sufo_core.corpus.reports import report_parts
from sufo_core.review import summary
from sufo_core.review.export import Contents, with_report_columns
from sufo_core.stats import raters
from sufo_core.study.batch_view import batch_answers, batch_view
from sufo_core.study.batches import ACCEPTED, KEPT, Batch, Reason, batches, kept_name
from sufo_core.study.reader import Study

PERSON, MODEL, NOBODY = "person", "model", "undecided"
FINAL_COLUMNS = [
    *("task", "report_id", "label", "given_by", "name", "predicted", "confidence", "status"),
    "reason",
]
COLUMNS = [
    *("batch", "task", "reports", "accepted", "to_review", "reviewed", "spot_checks"),
    *("accuracy", "ci_low", "ci_high", "unusual", "drift"),
]


def batch_table(study: Study, batch: Batch, contents: Contents) -> pd.DataFrame:
    """A row for each task and report, with a reviewer's label or else an accepted answer."""
    view = batch_view(study, batch)
    if contents.history:
        table = summary.events(view, notes=contents.notes)
    else:
        table = _decided(study, batch)[FINAL_COLUMNS]
        if contents.notes:
            notes = summary.final_verdicts(view, notes=True)[[*summary.KEY, "note"]]
            table = table.merge(notes, on=summary.KEY, how="left").fillna({"note": ""})
    if contents.text or contents.columns:
        reports = batch.reports(table["report_id"].unique().tolist()).set_index("report_id")
        kept = reports.filter(like=KEPT).rename(columns=kept_name)
        return with_report_columns(table, reports["text"], kept, contents)
    return table


def batch_progress(study: Study) -> pd.DataFrame:
    """For each batch and task: what was accepted and reviewed, the spot checks, and the drift."""
    rows = []
    for name, batch in batches(study.folder).items():
        for task, own in _decided(study, batch).groupby("task", sort=False):
            by_person = own["given_by"] == PERSON
            checked = own[own["is_spot_check"] & by_person]
            is_right = (checked["label"] == checked["predicted"]).tolist()
            counts = raters.effective_counts(is_right, checked["group"].tolist())
            listed = (own["is_spot_check"] | (own["status"] != ACCEPTED)) & own["predicted"].notna()
            rows.append(
                (
                    *(name, task, len(own), (own["status"] == ACCEPTED).sum(), listed.sum()),
                    *(by_person.sum(), len(checked), np.mean(is_right) if is_right else np.nan),
                    *raters.share_interval(*counts),
                    *drift(own),
                )
            )
    return pd.DataFrame(rows, columns=COLUMNS)


def drift(answers: pd.DataFrame) -> tuple[float, float]:
    """The share of reports that are unlike the training ones, and a measure of the whole shift.

    That is 0 for reports like the held-out ones, and 1 where each is more unusual than all of
    those: Somers' D of the novelty score.
    """
    read = answers[answers["reason"] != Reason.BLANK.value]
    return (read["reason"] == Reason.UNUSUAL.value).mean(), 2 * read["novelty"].mean() - 1


def reviewed_rows(study: Study) -> pd.DataFrame:
    """By report id, under the table's own column names: the new reports that people have labelled.

    A model's own answers are left blank, and so are reports that the study has taken in already.
    """
    data, parts = study.settings.data, []
    for batch in batches(study.folder).values():
        final = _decided(study, batch)
        final = final[(final["given_by"] == PERSON) & (final["label"] != NO_VALUE)]
        if len(final := final[~final["report_id"].isin(study.reports.index)]):
            columns = final["task"].map(lambda task: study.settings.tasks[task].column)
            labels = final.assign(column=columns).drop_duplicates(["report_id", "column"])
            rows = labels.pivot(index="report_id", columns="column", values="label")
            reports = batch.reports(rows.index.tolist()).set_index("report_id").loc[rows.index]
            rows[data.text] = list(map(report_parts, reports["text"], reports["second"]))
            parts.append(rows.combine_first(reports.filter(like=KEPT).rename(columns=kept_name)))
    rows = pd.concat(parts).fillna("") if parts else pd.DataFrame()
    return rows[~rows.index.duplicated(keep="last")]


def _decided(study: Study, batch: Batch) -> pd.DataFrame:
    answers = batch_answers(study, batch)
    given = {}
    for key, final in summary.study_finals(batch_view(study, batch)).items():
        event = final.deciding
        label = event and {CLEAR: event.shown_label, NOT_REPORTED: NO_VALUE}.get(
            str(event.category), event.corrected_label
        )
        names = [event] if event and event.kind == "adjudication" else final.verdicts
        if label is not None:
            given[key] = label, PERSON, "; ".join(own.reviewer for own in names)
        elif event is None:  # Reviewers differ, so not even an accepted answer stands.
            given[key] = "", NOBODY, ""
    rows = [
        given.get((task, report_id))
        or ((predicted, MODEL, model) if status == ACCEPTED else ("", NOBODY, ""))
        for task, report_id, predicted, status, model in answers[
            ["task", "report_id", "predicted", "status", "model"]
        ].to_numpy()
    ]
    labels = pd.DataFrame(rows, answers.index, ["label", "given_by", "name"], dtype="str")
    return answers.drop(columns="label").join(labels)

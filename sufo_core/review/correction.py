"""The user's table with the review's corrections, and a new study that starts from it."""

from pathlib import Path
from typing import Any

import pandas as pd

from sufo_core.config.categories import NO_VALUE
from sufo_core.config.settings import Settings
from sufo_core.config.study_file import checked_settings, locate, model_folder, study_file_text
from sufo_core.corpus.readings import column_key
from sufo_core.corpus.reports import Corpus, report_parts
from sufo_core.errors import SufoError
from sufo_core.files import link_folder, new_folder
from sufo_core.review.summary import study_finals
from sufo_core.spreadsheet import csv_bytes
from sufo_core.study.reader import Study

STUDY_FILE, TABLE, RESULTS = "study.toml", "reports.csv", "study"
REMARK = (
    f"Corrected labels. Run this with --out set to the folder `{RESULTS}` beside it, which holds\n"
    "the earlier study's splits, verdicts and predictions."
)


def corrections(study: Study) -> dict[tuple[str, str], str]:
    """By task and report id: the final verdicts' labels, where the study has another."""
    return {
        (task, report_id): label
        for (task, report_id), final in study_finals(study).items()
        if final.deciding and not final.is_stale
        if (label := final.deciding.corrected_label) is not None
        if label != study.labels(task).get(report_id, NO_VALUE)
    }


def corrected_table(study: Study, table: pd.DataFrame) -> pd.DataFrame:
    """From the user's columns by report id. Each task adds its original label and its split."""
    corrected = table.copy()
    cells: dict[tuple[str, str], str] = {}
    for (name, report_id), label in corrections(study).items():
        column = study.settings.tasks[name].column
        if cells.setdefault((report_id, column), label) != label:
            raise SufoError(f"Two tasks correct {column!r} of report {report_id} differently.")
        corrected.at[report_id, column] = label
    for name, task in study.settings.tasks.items():
        if task.label and (original := f"{task.label}_original") not in corrected:
            corrected[original] = table[task.label]
        splits = study.input_table("splits", name).set_index("report_id")
        if study.settings.training.folds:
            split = "fold " + splits.loc[splits["split"] == "test", "fold"].astype(str)
        else:
            split = splits["split"]
        corrected[f"{name}_split"] = split.reindex(corrected.index, fill_value="")
    if study.settings.data.id:
        return corrected.reset_index(drop=True)
    return corrected.reset_index(names=_unused("report_id", corrected))


def held_table(study: Study, *, text: bool) -> pd.DataFrame:
    """As much of the user's table as the study folder holds, by report id."""
    data, ids = study.settings.data, study.reports.index
    table = pd.DataFrame({data.id: ids} if data.id else {}, index=ids)
    if text:
        parts = list(map(report_parts, study.reports["text"], study.reports["second"]))
        # With a folder of files, the text's column holds their names, and may be the id's too.
        titles = [f"{name} (text)" for name in data.text] if data.folder else data.text
        table[titles] = parts
    for name, task in study.settings.tasks.items():
        table[task.column] = [study.labels(name).get(report_id, "") for report_id in ids]
    return table.assign(**{str(name): own for name, own in study.kept().items()})


def write_corrected_study(corpus: Corpus, study: Study, out: Path) -> Path:
    """`corpus` has every column of the table that `study` was run on. Returns the study file."""
    _require_same_data(corpus, study)
    if not corrections(study):
        raise SufoError("No final verdict corrects a label yet, so there is nothing to rerun.")
    if out.exists():
        raise SufoError(f"{out} exists. Name a new folder.")
    table = corpus.table
    if corpus.settings.data.files:
        table = table.assign(**{_unused("split", table): corpus.reports["split"]})
    corrected = corrected_table(study, table)
    with new_folder(out) as partial:
        (partial / TABLE).write_bytes(csv_bytes(corrected))
        settings = _settings(corpus, str(corrected.columns[0]), str(table.columns[-1]))
        (partial / STUDY_FILE).write_text(study_file_text(settings, REMARK), "utf-8")
        link_folder(partial / RESULTS, study.folder)
    return out / STUDY_FILE


def _require_same_data(corpus: Corpus, study: Study) -> None:
    labels = {task: own.recorded.to_dict() for task, own in corpus.tasks.items()}
    if corpus.reports["text_hash"].to_dict() != study.text_hashes or labels != {
        task: study.labels(task) for task in study.settings.tasks
    }:
        raise SufoError(
            f"{corpus.study_file} and its table are not what {study.folder} was run on. Bring "
            "the study up to date with `sufo run` first."
        )


def _settings(corpus: Corpus, id_column: str, split_column: str) -> Settings:
    data, stated = corpus.settings.data, corpus.settings.model_dump()
    changes: dict[str, Any] = {"path": TABLE, "files": None, "sheet": None, "header": True}
    changes |= {"id": data.id or id_column, "split": split_column if data.files else data.split}
    if data.folder:
        changes["folder"] = str(locate(data.folder, corpus.study_file).resolve())
    models = {}
    for name, model in corpus.settings.models.items():
        # What was trained elsewhere cannot be trained again here.
        if not model.trained:
            folder = model_folder(model, corpus.study_file)
            models[name] = stated["models"][name] | (
                {"source": str(folder.resolve())} if folder else {}
            )
    title = f"{corpus.settings.title}, corrected"
    return checked_settings(
        stated | {"title": title, "data": stated["data"] | changes, "models": models}
    )


def _unused(name: str, table: pd.DataFrame) -> str:
    taken = set(map(column_key, table.columns))
    while column_key(name) in taken:
        name = f"sufo_{name}"
    return name

"""The user's table with the review's corrections, and the study file that reruns on it."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from sufo_core.config.settings import Settings
from sufo_core.config.study_file import checked_settings, locate, model_folder, study_file_text
from sufo_core.corpus.labels import label_key
from sufo_core.corpus.reports import Corpus, report_parts
from sufo_core.corpus.rewrite import write_copy
from sufo_core.errors import SufoError
from sufo_core.files import link_folder, new_folder
from sufo_core.review.batches import reviewed_rows
from sufo_core.review.export import Contents
from sufo_core.review.history import study_events
from sufo_core.review.summary import study_finals
from sufo_core.review.verdicts import is_applied
from sufo_core.study.cells import cells, corpus_state, study_state
from sufo_core.study.reader import Study

STUDY_FILE, TABLE, RESULTS = "study.toml", "reports.csv", "study"
REMARK = (
    f"Corrected labels. Run this with --out set to `{RESULTS}` beside it. That is a link to the\n"
    "study that was reviewed, which goes on with its splits and its verdicts."
)


def corrections(study: Study) -> dict[tuple[str, str], str]:
    """By report id and column: the final verdicts' labels, where the table has another."""
    found: dict[tuple[str, str], str] = {}
    for (task, report_id), final in study_finals(study).items():
        event = final.deciding
        if final.is_stale or event is None or event.corrected_label is None:
            continue
        column, label = study.settings.tasks[task].column, event.corrected_label
        if is_applied(study_state(study), event):
            continue
        if found.setdefault((report_id, column), label) != label:
            raise SufoError(f"Two tasks correct {column!r} of report {report_id} differently.")
    return found


def require_every_label(study: Study) -> None:
    left_out = study.input_table("left_out")
    lacking = left_out.loc[left_out["reason"] != "unknown label", "task"].unique()
    if not all(cells(study, task) for task in lacking):
        raise SufoError(
            "An earlier SUFO made this study, and did not keep the labels that a task leaves out. "
            "`sufo correct` writes the corrected table from your own."
        )


def corrected_table(study: Study, contents: Contents) -> pd.DataFrame:
    """From what the study folder holds: ids, labels, and whatever else is asked for."""
    require_every_label(study)
    data, ids = study.settings.data, study.reports.index
    table = pd.DataFrame({data.id or "report_id": ids}, index=ids)
    if contents.text:
        # With a folder of files, the text's column holds their names, and may be the id's too.
        titles = [f"{name} (text)" for name in data.text] if data.folder else data.text
        table[titles] = list(map(report_parts, study.reports["text"], study.reports["second"]))
    for name in contents.columns:
        table[name] = study.kept()[name]
    for name, task in study.settings.tasks.items():
        typed = cells(study, name) or study.labels(name)
        table[task.column] = [typed.get(report_id, "") for report_id in ids]
    added = _added_columns(study, table)
    for (report_id, column), label in corrections(study).items():
        table.at[report_id, column] = label
    theirs = {name: f"{name} (your table)" for name in added}
    return table.rename(columns=theirs).join(added).reset_index(drop=True)


def write_corrected_table(corpus: Corpus, study: Study, path: Path) -> Settings:
    """A copy of the table that `study` was run on. Returns the settings that read it."""
    now, then = corpus_state(corpus), study_state(study)
    recorded = {task: own.recorded.to_dict() for task, own in corpus.tasks.items()}
    if now.text_hashes != then.text_hashes or _keys(recorded) != _keys(
        {task: study.labels(task) for task in study.settings.tasks}
    ):
        raise SufoError(
            f"{corpus.study_file} and its table are not what {study.folder} was last run on. Name "
            "the study file of that run, or bring the study up to date with `sufo run` first."
        )
    changes, new_rows = corrections(study), reviewed_rows(study)
    if not (changes or len(new_rows)):
        raise SufoError(
            "No final verdict corrects or gives a label yet, so there is nothing to rerun."
        )
    added = _added_columns(study, corpus.table)
    data = write_copy(corpus, path, changes, added, new_rows if len(new_rows) else None)
    return corpus.settings.model_copy(update={"data": data})


def write_corrected_study(corpus: Corpus, study: Study, out: Path) -> Path:
    """Returns the study file. The results beside it are the same study, under a second name."""
    if out.exists():
        raise SufoError(f"{out} exists. Name a new folder.")
    with new_folder(out) as partial:
        stated = write_corrected_table(corpus, study, partial / TABLE).model_dump()
        settings = checked_settings(stated | {"models": _models(corpus)})
        (partial / STUDY_FILE).write_text(study_file_text(settings, REMARK), "utf-8")
        link_folder(partial / RESULTS, study.folder)
    return out / STUDY_FILE


def _added_columns(study: Study, table: pd.DataFrame) -> pd.DataFrame:
    """By report id: each label as it was before any correction, and each task's split."""
    added = pd.DataFrame(index=table.index)
    for name, task in study.settings.tasks.items():
        if task.label:
            original = f"{task.label}_original"
            replaced = pd.Series(_replaced_labels(study, name), dtype="str").reindex(table.index)
            added[original] = replaced.fillna(added.get(original, table[task.label]))
        splits = study.input_table("splits", name).set_index("report_id")
        if study.settings.training.folds:
            split = "fold " + splits.loc[splits["split"] == "test", "fold"].astype(str)
        else:
            split = splits["split"]
        added[f"{name}_split"] = split.reindex(table.index, fill_value="")
    return added


def _replaced_labels(study: Study, task: str) -> dict[str, str]:
    """By report id, the first label of each report whose label is now a reviewer's."""
    correcting = defaultdict(list)
    for event in study_events(study):
        if event.task == task and event.corrected_label is not None:
            correcting[event.report_id].append(event)
    return {
        report_id: events[0].shown_label
        for report_id, events in correcting.items()
        if any(is_applied(study_state(study), event) for event in events)
    }


def _keys(labels: Mapping[str, Mapping[Any, str]]) -> dict[tuple[str, str], str]:
    return {(task, one): label_key(own[one]) for task, own in labels.items() for one in own}


def _models(corpus: Corpus) -> dict[str, Any]:
    """With whole paths, for a study file in another folder."""
    models = corpus.settings.model_dump()["models"]
    for name, model in corpus.settings.models.items():
        if folder := model_folder(model, corpus.study_file):
            models[name]["source"] = str(folder.resolve())
        if model.file:
            models[name]["file"] = str(locate(model.file, corpus.study_file).resolve())
        for trained in models[name]["trained"].values():
            for key in ("checkpoints", "features"):
                trained[key] = [
                    str(locate(one, corpus.study_file).resolve()) for one in trained[key]
                ]
    return dict(models)

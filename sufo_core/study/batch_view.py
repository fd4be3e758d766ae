"""A batch in the shape of a study, so that the desk and the final-verdict rule work on it."""

import pandas as pd

from sufo_core.config.categories import PROPOSED, Category
from sufo_core.hashing import digest
from sufo_core.study.batches import REVIEW, Batch
from sufo_core.study.cells import CELLS, renames_since
from sufo_core.study.memory import per_study
from sufo_core.study.reader import Study
from sufo_core.tasks import CLASSIFICATION

SPOT_CHECK = "spot check"


class BatchView(Study):
    """Its reports are those that await a person, and their labels the ones that were proposed."""

    def __init__(self, study: Study, batch: Batch) -> None:
        super().__init__(study.folder)
        self.batch, answers = batch, batch_answers(study, batch)
        is_listed = (answers["status"] == REVIEW) | answers["is_spot_check"]
        if study.settings.review.blind:  # It would show what a model thinks of the study's own.
            is_listed &= ~answers["is_known"]
        tasks = {
            name: task
            for name, task in study.settings.tasks.items()
            if name in set(answers["task"]) and study.kind(name) is CLASSIFICATION
        }
        listed = answers[is_listed & answers["task"].isin(tasks)].dropna(subset="predicted")
        review = study.settings.review.model_copy(update={"blind": False})
        self.settings = study.settings.model_copy(update={"tasks": tasks, "review": review})
        records = {
            name: study.manifest.tasks[name].model_copy(update={"evidence": None}) for name in tasks
        }
        self.manifest = study.manifest.model_copy(update={"tasks": records, "runs": []})
        self.ended, self.baselines, self._scope = [], [], frozenset()
        labels = listed[["task", "report_id", "predicted"]].rename(columns={"predicted": "label"})
        passages = [
            (task, report_id, *span)
            for task, report_id, spans in listed[["task", "report_id", "spans"]].to_numpy()
            for span in spans.reshape(-1, 2).tolist()
        ]
        self._listed = listed
        self._inputs = {
            ("reports", None): batch.reports(listed["report_id"].unique().tolist()),
            ("labels", None): labels,
            (CELLS, None): labels.rename(columns={"label": "cell"}),
            ("passages", None): pd.DataFrame(
                passages, columns=["task", "report_id", "start", "end"]
            ),
        }

    def categories(self, task: str | None = None) -> dict[str, Category]:
        return dict(PROPOSED)

    @per_study
    def reading_list(self, task: str) -> pd.DataFrame:
        """By report id. It is shuffled and gives no reason, so a spot check looks like the rest."""
        own = self._listed[self._listed["task"] == task].set_index("report_id")
        listed = pd.DataFrame(
            {"status": own["is_spot_check"].map({True: SPOT_CHECK, False: REVIEW})}
        )
        listed = listed.assign(
            suggested_label="",
            hint="",
            flagged_by="",
            reason="This report is new, and the model has proposed its label",
        )
        return listed.loc[sorted(listed.index, key=lambda one: digest("order", task, one))]


@per_study
def batch_view(study: Study, batch: Batch) -> BatchView:
    return BatchView(study, batch)


@per_study
def batch_answers(study: Study, batch: Batch) -> pd.DataFrame:
    """Under the names that the study's tasks and labels now have."""
    answers = batch.answers.copy()
    for renames in renames_since(study, batch.record.revision):
        for task, labels in renames.labels.items():
            own, columns = answers["task"] == task, ["predicted", "label"]
            answers.loc[own, columns] = answers.loc[own, columns].replace(labels)
        answers["task"] = answers["task"].replace(renames.tasks)
    return answers


def batch_name(study: Study) -> str:
    return study.batch.record.name if isinstance(study, BatchView) else ""

"""`sufo predict`: from a study or a model's folder, and a table, to a file and perhaps a batch."""

import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from sufo_core.errors import SufoError
from sufo_core.files import new_folder
from sufo_core.prediction.from_study import study_predictor
from sufo_core.prediction.labelling import Labelling
from sufo_core.prediction.model_folder import RECORD, read_model_folder
from sufo_core.review.batches import drift
from sufo_core.review.external import external_scores
from sufo_core.review.formats import require_replaceable, write_table
from sufo_core.study import batches
from sufo_core.study.batches import ACCEPTED, BatchRecord, batch_folder, require_new_batch
from sufo_core.study.reader import Study
from sufo_core.training.process import tune_process

DEFAULT_ACCURACY = 0.95
BAR = "{desc} {percentage:3.0f}%|{bar:20}| {elapsed} gone, about {remaining} left"


@dataclass(frozen=True)
class Request:
    tasks: Sequence[str] = ()  # none for all
    model: str | None = None
    accuracy: float | None = None
    device: str = "auto"
    trust_code: bool = False

    def __post_init__(self) -> None:
        if self.accuracy is not None and not 0 < self.accuracy < 1:
            raise SufoError("The accuracy is a share between 0 and 1, such as 0.95.")


def study_labelling(study: Study, request: Request) -> Labelling:
    accuracy = request.accuracy or DEFAULT_ACCURACY
    predictors = [
        study_predictor(
            study, task, request.model, accuracy, request.device, trust_code=request.trust_code
        )
        for task in dict.fromkeys(request.tasks or study.settings.tasks)
    ]
    known = frozenset(study.text_hashes.values())
    return Labelling(predictors, study.settings.data, study.settings.tasks, known)


def predict_table(
    source: Path,
    table: Path,
    request: Request,
    *,
    out: Path | None = None,
    batch: str | None = None,
    text: bool = False,
    progress: bool = True,
    advance: Callable[[int, float], None] = lambda _, __: None,
) -> pd.DataFrame:
    """Whatever would stop it is found before the first report is labelled."""
    tune_process()
    study = None if (source / RECORD).exists() else Study(source)
    if out:
        require_replaceable(source, out)
    if study is None and (batch or request.tasks or request.model):
        raise SufoError(
            f"{source} is one task's model. A batch, a task or a model needs the study."
        )
    if batch is not None:
        require_new_batch(source, batch)
    if study:
        labelling = study_labelling(study, request)
    else:
        predictor, data = read_model_folder(
            source, request.accuracy, request.device, trust_code=request.trust_code
        )
        labelling = Labelling([predictor], data)
    models = {one.about.task: one.about for one in labelling.predictors}
    if progress:
        print(*(one.promise() for one in labelling.predictors), sep="\n", file=sys.stderr)

    kept = nullcontext() if batch is None else new_folder(batch_folder(source, batch))
    with kept as folder, tqdm(total=1, disable=not progress, bar_format=BAR, mininterval=1) as bar:

        def tell(done: int, share: float) -> None:
            bar.set_description_str(f"{done:,} reports", refresh=False)
            bar.update(share - bar.n)
            advance(done, share)

        answers, notes = labelling.answers(
            table, folder and folder / batches.REPORTS, tell, text=text
        )
        columns = ["task", "report_id", "predicted", "confidence", "status", "reason"]
        shown = answers[[*columns, *answers.columns.intersection(["low", "high", "passage"])]]
        if out:
            write_table(source, shown, out)
        if folder and study and batch:
            answers.drop(columns="passage", errors="ignore").to_parquet(folder / batches.ANSWERS)
            record = BatchRecord(
                name=batch.strip(),
                made=datetime.now(UTC),
                revision=study.manifest.revision,
                accuracy=labelling.predictors[0].accuracy,
                models=models,
            )
            (folder / batches.RECORD).write_text(record.model_dump_json(indent=1), "utf-8")
    if progress:
        print(*notes, *_outcome(answers), sep="\n", file=sys.stderr)
        if len(scores := external_scores(answers, models)):
            figures = scores.to_string(index=False, float_format="{:.3f}".format)
            print(f"Against the labels in this table:\n{figures}", file=sys.stderr)
    return shown


def _outcome(answers: pd.DataFrame) -> list[str]:
    lines = []
    for task, own in answers.groupby("task", sort=False):
        reasons = own.loc[own["status"] != ACCEPTED, "reason"].value_counts()
        why = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items()) or "none"
        accepted = f"{(own['status'] == ACCEPTED).sum():,} of {len(own):,} accepted"
        lines.append(f"{task!s}: {accepted}. To review: {why}. Drift: {drift(own)[1]:z.2f}.")
    return lines

"""A task's model as a folder that can leave the study. It holds no pickle and no report text."""

from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

from sufo_core.config.data import Data
from sufo_core.errors import SufoError
from sufo_core.files import new_folder
from sufo_core.prediction.from_study import SCREEN
from sufo_core.prediction.gate import Gate, Screen, load_arrays, save_arrays
from sufo_core.prediction.predictor import Member, Predictor
from sufo_core.study.batches import TaskModel
from sufo_core.study.format import Record
from sufo_core.study.reader import Study
from sufo_core.training.fitted import FittedModel
from sufo_core.training.stock import save_as_stock_classifier

RECORD, GATE, CARD = "sufo.json", "gate.npz", "README.md"
VERSION = 1
# Where the study's table lay is of no use elsewhere, and may say more than it should.
COLUMNS_ONLY = {"header", "text", "keep_markup", "id", "unique_ids", "line"}


class SavedModel(Record):
    version: int = VERSION
    about: TaskModel
    data: Data
    accuracy: float
    threshold: float | None  # None where that accuracy cannot be shown


def write_model_folder(study: Study, predictor: Predictor, out: Path) -> None:
    if out.exists():
        raise SufoError(f"{out} exists. Name a new folder.")
    model, screen = predictor.load(predictor.about.fold)
    data = Data(path="TABLE", **study.settings.data.model_dump(include=COLUMNS_ONLY))
    threshold = predictor.threshold if np.isfinite(predictor.threshold) else None
    saved = SavedModel(
        about=predictor.about, data=data, accuracy=predictor.accuracy, threshold=threshold
    )
    with new_folder(out) as partial:
        model.save(partial)
        is_stock = save_as_stock_classifier(model, partial)
        save_arrays(partial / SCREEN, screen)
        save_arrays(partial / GATE, predictor.gate)
        (partial / RECORD).write_text(saved.model_dump_json(indent=1), "utf-8")
        (partial / CARD).write_text(_card(study, predictor, is_stock=is_stock), "utf-8")


def read_model_folder(
    folder: Path, accuracy: float | None, device: str, *, trust_code: bool
) -> tuple[Predictor, Data]:
    try:
        saved = SavedModel.model_validate_json((folder / RECORD).read_bytes())
        gate, screen = Gate(**load_arrays(folder / GATE)), Screen(**load_arrays(folder / SCREEN))
    except (OSError, ValueError, TypeError):
        raise SufoError(f"{folder} holds no whole model of this version of SUFO.") from None

    @cache
    def load(_: int) -> Member:
        return FittedModel.load(folder, device, trust_code=trust_code), screen

    return Predictor(saved.about, gate, accuracy or saved.accuracy, load), saved.data


def _card(study: Study, predictor: Predictor, *, is_stock: bool) -> str:
    about, task = predictor.about, study.settings.tasks[predictor.about.task]
    run = next(run for run in study.ended if run.id.key == about.run)
    source = str(study.models[about.model].source)
    base = source if run.record.model_revision else Path(source).name
    scores = ", ".join(f"{name} {value:.3f}" for name, value in about.test_scores.items())
    loading = (
        "`AutoModelForSequenceClassification.from_pretrained` also loads the classifier."
        if is_stock
        else "`AutoModel.from_pretrained` loads the encoder, and `head.safetensors` holds the "
        "linear layer on its feature. Transformers has no classifier of this shape."
    )
    paragraphs = [
        "---\nlibrary_name: transformers\npipeline_tag: text-classification\n---",
        f"# {about.task}",
        f"This model gives a report's {about.column}. {task.description}".strip(),
        f"SUFO {version('sufo')} fine-tuned it from {base} on {run.is_train.sum():,} "
        f"{'synthetic ' * study.settings.data.synthetic}reports."
        + f" Its labels are: {', '.join(about.labels)}."
        * bool(task.label),
        "## Using it",
        "```sh\nsufo predict THIS_FOLDER reports.csv --out labels.csv\n```",
        f"{loading} It was trained on the passages that `reader.json` picks out, so it does worse "
        "on whole long reports, and it does not abstain by itself.",
        "## How well it did",
        f"On {about.test_reports:,} test reports: {scores}.",
        predictor.promise(),
        "## Limits",
        "These figures hold for reports like those that it was trained on. At another hospital, or "
        "after a template has changed, check a sample of the accepted answers.",
        "The folder holds no report text. Words of the training reports are kept only as hashes, "
        "but a guessed word can be checked against those, and fine-tuned weights may remember what "
        "they were trained on. Share it only as your data agreement allows.",
    ]
    return "\n\n".join(paragraphs) + "\n"

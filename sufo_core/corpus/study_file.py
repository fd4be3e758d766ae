"""The study file: a TOML file that names a table, its tasks and the models to compare."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from sufo_core.corpus.categories import COUNT_COLUMNS, SPARE_KEYS, STANDARD, Category
from sufo_core.errors import SufoError, did_you_mean

RECIPES: dict[str, dict[str, Any]] = {
    "default": {},
    "pathology": {
        "epochs": 25,
        "seeds": [0, 1, 2],
        "max_tokens": 512,
        "learning_rate": 7.6e-6,
        "batch_size": 8,
        "weight_decay": 0.01,
        "epsilon": 1e-8,
        "warmup": 0.2,
        "validate_every": 50,
        "attention_dropout": True,
    },
    "inference": {
        "epochs": 10,
        "seeds": [0, 1, 2],
        "max_tokens": 256,
        "learning_rate": 1e-4,
        "layer_decay": 0.8,
        "batch_size": 32,
        "weight_decay": 0.0,
        "epsilon": 1e-6,
        "warmup": 0.1,
        "select_by": "accuracy",
        "attention_dropout": True,
    },
}
TFIDF, MAJORITY = BASELINES = ("TF-IDF", "majority label")

Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Words = Annotated[
    list[Word], BeforeValidator(lambda value: value if isinstance(value, list) else [value])
]
Seeds = Annotated[
    list[Annotated[int, Field(ge=0, lt=2**32)]],
    Field(min_length=1),
    AfterValidator(lambda seeds: list(dict.fromkeys(seeds))),
]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                hint = did_you_mean(key, cls.model_fields)
                known = f" The keys here are: {', '.join(cls.model_fields)}."
                raise ValueError(f"unknown key {key!r}.{hint or known}")
        return given


class Files(Section):
    train: Word
    validation: Word | None = None
    test: Word


class Data(Section):
    path: Word | None = None
    files: Files | None = None
    text: Words
    id: Word | None = None
    split: Word | None = None
    group: Word | None = None
    keep: Words = []
    synthetic: bool = False

    @property
    def gives_splits(self) -> bool:
        return bool(self.split or self.files)

    @model_validator(mode="after")
    def _one_table(self) -> Self:
        if bool(self.path) == bool(self.files):
            raise ValueError("give either path (one table) or files (a table for each split).")
        if self.files and self.split:
            raise ValueError("files gives the splits, so split cannot. Remove one.")
        if not 1 <= len(set(self.text)) == len(self.text) <= 2:
            raise ValueError("text names one column, or two different ones for a pair.")
        return self


class Imbalance(Section):
    labels: Words = Field(min_length=2)
    shares: list[list[Annotated[float, Field(gt=0)]]] = Field(min_length=1)
    size: int | None = Field(default=None, ge=1)
    whole: bool = True

    @model_validator(mode="after")
    def _a_share_for_each_label(self) -> Self:
        if any(len(mix) != len(self.labels) for mix in self.shares):
            raise ValueError(f"each list in shares needs {len(self.labels)} numbers, one a label.")
        return self


class Task(Section):
    label: Word
    description: str = ""
    exclude: Words = []
    focus: Words = []
    imbalance: Imbalance | None = None


class Trained(Section):
    """One task's fine-tuning that was done elsewhere."""

    checkpoints: Words = []
    features: Words = []
    labels: Words = []
    max_tokens: int | None = Field(default=None, ge=4)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.checkpoints) == bool(self.features):
            raise ValueError("give either checkpoints or features.")
        return self


class Model(Section):
    source: Word | None = None
    revision: Word | None = None
    group: str = ""
    seeds: Seeds | None = None
    trained: dict[Word, Trained] = {}

    @model_validator(mode="after")
    def _has_a_start(self) -> Self:
        only_arrays = self.trained and all(one.features for one in self.trained.values())
        if not (self.source or only_arrays):
            raise ValueError("source is missing: the pretrained model's hub name or folder.")
        return self


class Training(Section):
    recipe: str = "default"
    epochs: int = Field(default=5, ge=1, le=1000)
    seeds: Seeds = [0]
    folds: int | None = Field(default=None, ge=2, le=20)
    max_tokens: int = Field(default=128, ge=16)
    read: Literal["passages", "start"] = "passages"
    learning_rate: float | None = Field(default=None, gt=0)
    layer_decay: float = Field(default=1.0, gt=0, le=1)
    batch_size: int = Field(default=8, ge=1)
    weight_decay: float = Field(default=0.01, ge=0)
    epsilon: float = Field(default=1e-8, gt=0)
    warmup: float = Field(default=0.1, ge=0, lt=1)
    validate_every: int | None = Field(default=None, ge=1)
    select_by: Literal["macro_f1", "accuracy"] = "macro_f1"
    attention_dropout: bool = False

    @model_validator(mode="before")
    @classmethod
    def _fill_from_recipe(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        recipe = str(given.get("recipe", "default"))
        if recipe not in RECIPES:
            raise ValueError(f"unknown recipe {recipe!r}. The recipes are: {', '.join(RECIPES)}.")
        return RECIPES[recipe] | given


class Analysis(Section):
    rectangles: Literal["labels", "kmeans"] = "labels"
    fence: float = Field(default=3.0, gt=0)


class OwnCategory(Section):
    name: Word
    meaning: str = ""
    hard: bool = True


class Reviewing(Section):
    blind: bool = False
    controls: float = Field(default=0.25, ge=0, le=10)
    categories: dict[Word, OwnCategory] = Field(default={}, max_length=len(SPARE_KEYS))

    @model_validator(mode="after")
    def _codes_are_new(self) -> Self:
        for code in self.categories.keys() & {*STANDARD, *COUNT_COLUMNS}:
            raise ValueError(f"the category code {code!r} is taken. Choose another.")
        return self

    def all_categories(self) -> dict[str, Category]:
        return STANDARD | {
            code: Category(code, key, own.name, own.meaning, own.hard)
            for key, (code, own) in zip(SPARE_KEYS, self.categories.items(), strict=False)
        }


class Settings(Section):
    """Everything that a study file says."""

    title: str = ""
    data: Data
    tasks: dict[Word, Task] = Field(min_length=1)
    models: dict[Word, Model] = {}
    training: Training = Training()
    analysis: Analysis = Analysis()
    review: Reviewing = Reviewing()

    @model_validator(mode="after")
    def _one_way_to_split(self) -> Self:
        if self.data.gives_splits and self.training.folds:
            key = "split" if self.data.split else "files"
            raise ValueError(f"data.{key} gives the splits, so training.folds cannot. Remove one.")
        return self

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        for name, model in self.models.items():
            if name in BASELINES:
                raise ValueError(f"{name!r} is a baseline's name. Give the model another.")
            for task in model.trained.keys() - self.tasks.keys():
                hint = did_you_mean(task, self.tasks)
                raise ValueError(f"models.{name}.trained: no task named {task!r}.{hint}")
        return self


def read_study_file(path: Path) -> Settings:
    try:
        settings = Settings.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise SufoError(f"Cannot read the study file {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SufoError(f"{path} is not a study file: save it as TOML, in UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise SufoError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        raise SufoError(f"{path}: {_first_problem(error)}") from None
    return settings.model_copy(update={"title": settings.title or path.stem})


def changed_analysis(analysis: Analysis, rectangles: str | None, fence: float | None) -> Analysis:
    changes = {"rectangles": rectangles, "fence": fence}
    given = {key: value for key, value in changes.items() if value is not None}
    try:
        return Analysis.model_validate(analysis.model_dump() | given)
    except ValidationError as error:
        raise SufoError(_first_problem(error)) from None


def _first_problem(error: ValidationError) -> str:
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"]))
    return ": ".join(filter(None, [place, first["msg"].removeprefix("Value error, ")]))


def locate(typed: str, study_file: Path) -> Path:
    """Where a path that is written in a study file points."""
    return study_file.parent / Path(typed).expanduser()


def model_folder(model: Model, study_file: Path) -> Path | None:
    """The model's folder, or None where its source is a hub name."""
    if model.source is None:
        return None
    folder = locate(model.source, study_file)
    if (folder / "config.json").is_file():
        return folder
    if model.source.startswith((".", "/", "~")) or "\\" in model.source or folder.is_dir():
        raise SufoError(f"No model at {folder}: a model's folder holds a config.json.")
    return None

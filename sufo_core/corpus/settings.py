"""What a study file may say: a table, its tasks and the models to compare."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from sufo_core.corpus.categories import COUNT_COLUMNS, ERRORS, SPARE_KEYS, STANDARD, Category
from sufo_core.corpus.recipes import RECIPES
from sufo_core.errors import did_you_mean

TFIDF, MAJORITY = BASELINES = ("TF-IDF", "majority label")
ENSEMBLE = "ensemble"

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
    sheet: Word | None = None
    header: bool = True
    folder: Word | None = None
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
    label: Word | None = None
    score: Word | None = None
    description: str = ""
    exclude: Words = []
    focus: Words = []
    imbalance: Imbalance | None = None

    @property
    def column(self) -> str:
        return str(self.label or self.score)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.label) == bool(self.score):
            raise ValueError("give either label (a column of classes) or score (of numbers).")
        if self.score and self.imbalance:
            raise ValueError("imbalance needs labels, and this task has a score.")
        return self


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
        for code in self.categories.keys() & {*STANDARD, *ERRORS, *COUNT_COLUMNS}:
            raise ValueError(f"the category code {code!r} is taken. Choose another.")
        return self

    def own_categories(self) -> dict[str, Category]:
        return {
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
            if name in (*BASELINES, ENSEMBLE):
                raise ValueError(f"{name!r} is a baseline's name. Give the model another.")
            for task in model.trained.keys() - self.tasks.keys():
                hint = did_you_mean(task, self.tasks)
                raise ValueError(f"models.{name}.trained: no task named {task!r}.{hint}")
            for task in (task for task in model.trained if self.tasks[task].score):
                raise ValueError(f"models.{name}.trained: {task} has a score, and needs labels.")
        return self

    @model_validator(mode="after")
    def _scores_are_of_pairs(self) -> Self:
        for name, task in self.tasks.items():
            if task.score and len(self.data.text) != 2:
                raise ValueError(f"tasks.{name} has a score, so data.text must name two columns.")
        return self

    def categories(self, task: str) -> dict[str, Category]:
        """The answers that a reviewer can give on a task."""
        return (ERRORS if self.tasks[task].score else STANDARD) | self.review.own_categories()

    def all_categories(self) -> dict[str, Category]:
        return {code: one for task in self.tasks for code, one in self.categories(task).items()}

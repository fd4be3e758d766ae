"""The study file: a TOML file that names a table, its tasks and the models to compare."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)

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
}

Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Words = Annotated[
    list[Word], BeforeValidator(lambda value: value if isinstance(value, list) else [value])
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


class Data(Section):
    path: Word
    text: Word
    id: Word | None = None
    split: Word | None = None
    group: Word | None = None
    synthetic: bool = False


class Task(Section):
    label: Word
    description: str = ""
    exclude: Words = []
    focus: Words = []


class Model(Section):
    source: Word
    revision: Word | None = None
    group: str = ""


class Training(Section):
    recipe: str = "default"
    epochs: int = Field(default=5, ge=1, le=1000)
    seeds: list[Annotated[int, Field(ge=0, lt=2**32)]] = Field(default=[0], min_length=1)
    folds: int | None = Field(default=None, ge=2, le=20)
    max_tokens: int = Field(default=128, ge=16)
    read: Literal["passages", "start"] = "passages"
    learning_rate: float | None = Field(default=None, gt=0)
    batch_size: int = Field(default=8, ge=1)
    weight_decay: float = Field(default=0.01, ge=0)
    epsilon: float = Field(default=1e-8, gt=0)
    warmup: float = Field(default=0.1, ge=0, lt=1)
    validate_every: int | None = Field(default=None, ge=1)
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

    @field_validator("seeds")
    @classmethod
    def _each_seed_once(cls, seeds: list[int]) -> list[int]:
        return list(dict.fromkeys(seeds))


class Analysis(Section):
    rectangles: Literal["labels", "kmeans"] = "labels"
    fence: float = Field(default=3.0, gt=0)


class Settings(Section):
    """Everything that a study file says."""

    title: str = ""
    data: Data
    tasks: dict[Word, Task] = Field(min_length=1)
    models: dict[Word, Model] = {}
    training: Training = Training()
    analysis: Analysis = Analysis()

    @model_validator(mode="after")
    def _one_way_to_split(self) -> Self:
        if self.data.split and self.training.folds:
            raise ValueError("data.split gives the splits, so training.folds cannot. Remove one.")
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
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        problem = first["msg"].removeprefix("Value error, ")
        raise SufoError(": ".join(filter(None, [str(path), place, problem]))) from None
    return settings.model_copy(update={"title": settings.title or path.stem})


def locate(typed: str, study_file: Path) -> Path:
    """Where a path that is written in a study file points."""
    return study_file.parent / Path(typed).expanduser()


def model_folder(model: Model, study_file: Path) -> Path | None:
    """The model's folder, or None where its source is a hub name."""
    folder = locate(model.source, study_file)
    if (folder / "config.json").is_file():
        return folder
    if model.source.startswith((".", "/", "~")) or "\\" in model.source or folder.is_dir():
        raise SufoError(f"No model at {folder}: a model's folder holds a config.json.")
    return None

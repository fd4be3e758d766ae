"""Reads and writes the study file, and finds what its paths point to."""

import tomllib
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from sufo_core.config.models import Model
from sufo_core.config.settings import Analysis, Settings
from sufo_core.config.training import Training
from sufo_core.errors import SufoError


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


def checked_settings(given: dict[str, Any]) -> Settings:
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        raise SufoError(_first_problem(error)) from None


def study_file_text(settings: Settings, remark: str) -> str:
    """As TOML, under a comment. Defaults are left out."""
    stated = settings.model_dump(exclude_defaults=True, exclude_none=True)
    # A setting may be at its default and yet differ from the recipe's.
    by_recipe = Training(recipe=settings.training.recipe).model_dump() | {"recipe": "default"}
    training = settings.training.model_dump(exclude_none=True)
    stated["training"] = {key: value for key, value in training.items() if value != by_recipe[key]}
    comment = "".join(f"# {line}\n" for line in remark.splitlines())
    return comment + tomli_w.dumps({key: value for key, value in stated.items() if value})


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

"""Finds the dashboard's files and its study, and starts the server."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path

from sufo_core.access import is_loopback, read_sign_in_files
from sufo_core.errors import SufoError
from sufo_core.files import new_folder
from sufo_core.hashing import digest
from sufo_core.study.format import CACHE, MANIFEST
from sufo_core.study.manifest import read_manifest

STUDY_VARIABLE = "SUFO_STUDY"
STUDIES_VARIABLE = "SUFO_STUDIES"
LEAD_VARIABLE = "SUFO_LEAD"


def dashboard_folder() -> Path:
    """The checkout, or the wheel's copy of its dashboard files."""
    root = Path(__file__).resolve().parent.parent
    is_checkout = (root / "pyproject.toml").is_file() and (root / "app.py").is_file()
    return root if is_checkout else root / "sufo_dashboard"


def default_studies() -> Path:
    return user_data_path("sufo", appauthor=False) / "studies"


def served_study() -> Path:
    """The study that the environment names, else the example."""
    named = os.environ.get(STUDY_VARIABLE)
    return Path(named) if named else example_study("example")


def example_study(name: str) -> Path:
    """A lasting copy of a bundled study."""
    example = dashboard_folder() / "data" / name
    version = digest((example / MANIFEST).read_text("utf-8"))
    copy = user_data_path("sufo", appauthor=False) / f"{name}-{version}"
    if not copy.exists():
        with new_folder(copy) as partial:
            shutil.copytree(
                example, partial, dirs_exist_ok=True, ignore=shutil.ignore_patterns(CACHE)
            )
    return copy


def serve(
    study: Path,
    *,
    port: int | None,
    address: str | None,
    sign_in: Path | None,
    studies: Path | None,
    lead: bool,
    open_browser: bool,
) -> None:
    read_manifest(study)
    os.environ[STUDY_VARIABLE] = str(study.resolve())
    command = [sys.executable, "-P", "-m", "streamlit", "run", str(dashboard_folder() / "app.py")]
    if studies is not None:
        os.environ[STUDIES_VARIABLE] = str(studies.resolve())
    if lead:
        os.environ[LEAD_VARIABLE] = "1"
    if sign_in is not None:
        if sign_in.suffix != ".toml":
            raise SufoError(f"The name of the sign-in file, {sign_in}, must end in .toml.")
        read_sign_in_files(sign_in)
        command.append(f"--secrets.files={sign_in.absolute()}")  # It may be a link that is turned.
        open_browser = False
    elif address is not None and not is_loopback(address):
        raise SufoError(f"SUFO shows patients' text, so serving on {address} needs --sign-in.")
    if address is not None:
        command.append(f"--server.address={address}")
    if port is not None:
        command.append(f"--server.port={port}")
    if open_browser and (sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & {*os.environ}):
        command += ["--server.headless=false", "--server.showEmailPrompt=false"]
    print(f"Opening {study}", flush=True)
    if os.name == "posix":
        # Become the server, so that whatever stops this process stops it.
        os.execv(sys.executable, command)
    with suppress(KeyboardInterrupt):
        raise SystemExit(subprocess.call(command))

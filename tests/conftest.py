import os
import shutil
import tarfile
from pathlib import Path
from unittest.mock import patch

import pytest
from filelock import FileLock
from hypothesis import settings

import sufo_core
from sufo_core.queue import gather
from sufo_core.study.reader import Study
from tests.support import (
    COMPARISON_FILE,
    PAIRS_FILE,
    make_model,
    make_pairs,
    make_rows,
    write_study,
)

os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["OMP_NUM_THREADS"] = "1"
settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--full-size", action="store_true", help="run the drills as the benchmark does"
    )


@pytest.fixture
def sized(request):
    """Picks the small or the full size of a drill."""
    return lambda small, full: full if request.config.getoption("--full-size") else small


@pytest.fixture(scope="session", autouse=True)
def remembered_evidence():
    """Many tests train on the same reports, and half of such a run is this pure function."""
    known, work_out = {}, gather.cheap_evidence

    def remembering(reports, n_labels):
        if (key := (reports.to_csv(), n_labels)) not in known:
            known[key] = work_out(reports, n_labels)
        return known[key].copy()

    with patch.object(gather, "cheap_evidence", remembering):
        yield


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """Fills a named folder, once for all the processes that share the tests."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root

    def filled(name, fill):
        with FileLock(root / f"{name}.lock"):
            if not (root / f"{name}.done").exists():
                (root / name).mkdir(exist_ok=True)
                fill(root / name)
                (root / f"{name}.done").touch()
        return root / name

    return filled


def train(folder, *study, model):
    study_file = write_study(folder, *study, model=model)
    sufo_core.run(study_file, folder / "study", device="cpu", progress=False)


@pytest.fixture(scope="session")
def tiny_model(once):
    return once("model", make_model)


@pytest.fixture(scope="session")
def trained(once, tiny_model):
    """A folder with study.toml, reports.csv and the finished `study`. Not to be changed."""
    return once("trained", lambda folder: train(folder, make_rows(), model=tiny_model))


@pytest.fixture(scope="session")
def compared(once, tiny_model):
    """The finished study of COMPARISON_FILE. Not to be changed."""

    def fill(folder):
        deep = make_model(folder / "deep", kind="AutoModelForMaskedLM", num_hidden_layers=6)
        train(folder, make_rows(), COMPARISON_FILE, model=(tiny_model, deep))

    return once("compared", fill) / "study"


@pytest.fixture(scope="session")
def scored(once, tiny_model):
    """The finished study of PAIRS_FILE, with a task of each kind. Not to be changed."""

    def fill(folder):
        models = tiny_model, make_model(folder / "xlnet", "xlnet")
        train(folder, make_pairs(), PAIRS_FILE, model=models)

    return once("scored", fill) / "study"


@pytest.fixture
def format_1(tmp_path):
    """`first`, its corrected successor `second`, and `pairs`, as the released code left them."""
    with tarfile.open(Path(__file__).parent / "fixtures" / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path / "format-1", filter="data")
    return tmp_path / "format-1"


@pytest.fixture
def project(trained, tmp_path):
    """A copy of `trained` for one test."""
    return shutil.copytree(trained, tmp_path / "project")


@pytest.fixture
def study(project):
    return Study(project / "study")

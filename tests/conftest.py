import os
import shutil
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings

import sufo_core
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
settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--full-size", action="store_true", help="run the drills as the benchmark does"
    )


@pytest.fixture
def sized(request):
    """Picks the small or the full size of a drill."""
    return lambda small, full: full if request.config.getoption("--full-size") else small


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    return make_model(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="session")
def trained(tmp_path_factory, tiny_model):
    """A folder with study.toml, reports.csv and the finished `study`. Not to be changed."""
    folder = tmp_path_factory.mktemp("trained")
    study_file = write_study(folder, make_rows(), model=tiny_model)
    sufo_core.run(study_file, folder / "study", device="cpu", progress=False)
    return folder


@pytest.fixture(scope="session")
def compared(tmp_path_factory, tiny_model):
    """The finished study of COMPARISON_FILE. Not to be changed."""
    folder = tmp_path_factory.mktemp("compared")
    deep = make_model(folder / "deep", kind="AutoModelForMaskedLM", num_hidden_layers=6)
    study_file = write_study(folder, make_rows(), COMPARISON_FILE, model=(tiny_model, deep))
    return sufo_core.run(study_file, folder / "study", device="cpu", progress=False)


@pytest.fixture(scope="session")
def scored(tmp_path_factory, tiny_model):
    """The finished study of PAIRS_FILE, with a task of each kind. Not to be changed."""
    folder = tmp_path_factory.mktemp("scored")
    models = tiny_model, make_model(folder / "xlnet", "xlnet")
    study_file = write_study(folder, make_pairs(), PAIRS_FILE, model=models)
    return sufo_core.run(study_file, folder / "study", device="cpu", progress=False)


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

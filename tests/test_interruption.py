"""A run that is killed, starved of disk or spread over workers ends as an undisturbed one does."""

import errno
import json
import os
import shutil
import subprocess
import sys
import time
from functools import partial

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

import sufo_core
from sufo_core import SufoError
from sufo_core.pipeline import cluster, side_by_side
from sufo_core.pipeline.execute import carry_out
from sufo_core.pipeline.helpers import Helper
from sufo_core.pipeline.options import Options
from sufo_core.pipeline.side_by_side import runs_at_once
from sufo_core.study.reader import Study
from sufo_core.training.finetune import FineTuning
from sufo_core.training.fitted import FittedModel
from tests.support import edit, make_model, make_rows, write_study

RUN = "import sufo_core, sys; sufo_core.run(*sys.argv[1:], device='cpu')"


def assert_same_results(folder, expected):
    for run, other in zip(Study(folder).runs(), Study(expected).runs(), strict=True):
        np.testing.assert_array_equal(run.logits(), other.logits())
        np.testing.assert_array_equal(run.grid("train")[1], other.grid("train")[1])
    for table in ("history", "predictions", "probing", "queue"):
        assert sufo_core.show(folder, table).equals(sufo_core.show(expected, table))
    assert not [*folder.rglob("resume.npz"), *folder.rglob(".partial-*")]


def wait_until(holds):
    return any(holds() or time.sleep(0.05) for _ in range(2400))


def wait_for_a_state(folder, is_alive=lambda: True):
    for _ in range(12_000):
        if found := list(folder.glob("cache/*/resume.npz")):
            return found[0]
        assert is_alive()
        time.sleep(0.005)
    raise TimeoutError


@pytest.mark.slow
def test_a_killed_run_leaves_a_study_that_opens_and_goes_on(trained, tmp_path):
    study_file, folder = trained / "study.toml", tmp_path / "study"
    process = subprocess.Popen([sys.executable, "-c", RUN, study_file, folder])
    wait_for_a_state(folder, lambda: process.poll() is None)
    with pytest.raises(SufoError, match="Another sufo run"):
        sufo_core.run(study_file, folder)
    process.kill(), process.wait()
    assert "waiting" in set(sufo_core.show(folder, "runs")["status"])
    assert_same_results(sufo_core.run(study_file, folder, device="cpu"), trained / "study")


@pytest.mark.parametrize("epochs_saved", [1, pytest.param(3, marks=pytest.mark.slow), 4])
def test_after_a_full_disk_only_unfinished_epochs_are_trained(
    trained, tmp_path, monkeypatch, epochs_saved
):
    epochs, train, weights = [], FineTuning.train_stage, FittedModel.save

    def until_full(work):
        def watched(self, *arguments):
            if len(epochs) == epochs_saved:
                epochs.append("full")
                raise OSError(errno.ENOSPC, "No space left on device")
            epochs.extend([self.stages_done + 1] if work is train else [])
            return work(self, *arguments)

        return watched

    monkeypatch.setattr(FineTuning, "train_stage", until_full(train))
    monkeypatch.setattr(FittedModel, "save", until_full(weights))
    arguments = trained / "study.toml", tmp_path / "study"
    with pytest.raises(OSError, match="No space"):
        sufo_core.run(*arguments, device="cpu")
    assert_same_results(sufo_core.run(*arguments, device="cpu"), trained / "study")
    assert [epoch for epoch in epochs if epoch != "full"] == [1, 2, 3, 4] * 2


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(side_by_side, "cores", lambda: 2)
    monkeypatch.setattr(side_by_side, "runs_at_once", lambda *_: 2)


@pytest.mark.usefixtures("two_cores")
@pytest.mark.filterwarnings("error:A worker stopped")
def test_a_helper_trains_a_run_and_the_results_are_the_same(trained, tmp_path, monkeypatch):
    folder, here = tmp_path / "study", []

    def after_the_helpers_run(*arguments):
        assert wait_until(lambda: any(folder.glob("runs/*/run.json")))
        here.append(arguments[1].id)
        return carry_out(*arguments)

    monkeypatch.setattr(side_by_side, "carry_out", after_the_helpers_run)
    sufo_core.run(trained / "study.toml", folder, device="cpu")
    assert len(here) == 1
    assert_same_results(folder, trained / "study")
    assert sufo_core.show(folder, "summary").equals(sufo_core.show(trained / "study", "summary"))


@pytest.mark.usefixtures("two_cores")
def test_a_helper_that_dies_leaves_its_work_to_the_study(trained, tmp_path, monkeypatch):
    deaths, call = [], Helper.call

    def die_in_a_run(self, work, watcher=None):
        deaths.extend([watcher] if watcher else [])
        return call(self, partial(os._exit, 1)) if watcher else work()

    def after_the_death(*arguments):
        assert wait_until(lambda: deaths)
        return carry_out(*arguments)

    monkeypatch.setattr(side_by_side, "carry_out", after_the_death)
    monkeypatch.setattr(Helper, "call", die_in_a_run)
    folder = sufo_core.run(trained / "study.toml", tmp_path / "study", device="cpu")
    assert_same_results(folder, trained / "study")


def test_a_helper_runs_no_script_again_and_ends_with_its_study(tmp_path):
    (script := tmp_path / "unguarded.py").write_text(
        "import os, time\nfrom sufo_core.pipeline.helpers import Helper\nhelper = Helper()\n"
        "print(helper.call(os.getpid), flush=True)\nhelper.call(lambda: time.sleep(600))\n"
    )
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE) as process:
        assert int(process.stdout.readline()) != process.pid
        process.kill()
        # The helper shares this pipe, so it ends only when the helper has.
        assert process.communicate(timeout=60)[0] == b""


@pytest.mark.parametrize(
    ("costs", "cores", "free_memory", "expected"),
    [
        ([1] * 20, 2, 100, 2),
        ([1] * 21, 12, 3.5, 3),
        ([1] * 4, 16, 100, 4),
        ([1], 16, 100, 1),
        ([10, 1], 2, 100, 1),
        ([1] * 20, 8, 0.5, 1),
        ([], 8, 100, 1),
    ],
)
def test_runs_go_side_by_side_where_that_pays_and_fits(costs, cores, free_memory, expected):
    assert runs_at_once(costs, 1, cores, free_memory) == expected


def test_one_failing_model_does_not_lose_the_others(tmp_path, tiny_model, monkeypatch):
    study_file, train = write_study(tmp_path, make_rows(40), model=tiny_model), FineTuning._draw
    frail = make_model(tmp_path / "frail", num_hidden_layers=2)
    edit(study_file, "[models.tiny]", f"[models.frail]\nsource = '{frail}'\n[models.tiny]")
    edit(study_file, "epochs = 4", "epochs = 1")

    def fail(self):
        if self.model.encoder.config.num_hidden_layers == 2:
            raise RuntimeError("a patient's words")
        return train(self)

    monkeypatch.setattr(FineTuning, "_draw", fail)
    with pytest.raises(
        SufoError, match=r"2 of 4 runs failed.*frail, seed 0: failed \(RuntimeError"
    ):
        sufo_core.run(study_file, tmp_path / "study")
    assert {run.id.model for run in Study(tmp_path / "study").runs()} == {"tiny"}


def test_a_models_own_code_runs_only_when_the_command_says_so(tmp_path, tiny_model, monkeypatch):
    monkeypatch.setattr(
        "transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "code")
    )
    folder, mark = shutil.copytree(tiny_model, tmp_path / "model"), tmp_path / "ran"
    (folder / "own.py").write_text(
        f"from transformers import BertConfig, BertModel\nopen({str(mark)!r}, 'w').close()\n"
        "class Config(BertConfig):\n    model_type = 'own'\n"
        "class Model(BertModel):\n    config_class = Config\n"
    )
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | own))
    study_file = write_study(tmp_path, make_rows(40), model=folder)
    edit(study_file, "epochs = 4", "epochs = 1")
    with pytest.raises(SufoError, match="--trust-model-code"):
        sufo_core.run(study_file, tmp_path / "study")
    assert not mark.exists()
    assert (
        len(Study(sufo_core.run(study_file, tmp_path / "study", trust_model_code=True)).runs()) == 2
    )
    assert mark.exists()


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_study(trained, tmp_path):
    folder, options = tmp_path / "study", {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as local,
        Client(local) as client,
    ):
        workers = [psutil.Process(nanny.pid) for nanny in local.workers.values()]
        command = ["run", trained / "study.toml", "--out", folder, "--device", "cpu"]
        command += ["--scheduler", client.scheduler.address]
        process = subprocess.Popen([sys.executable, "-m", "sufo_core", *command])
        lock = str(wait_for_a_state(folder, lambda: process.poll() is None).with_name(".lock"))
        (busy,) = [own for own in workers if lock in {file.path for file in own.open_files()}]
        busy.kill()
        assert process.wait(180) == 0
    assert_same_results(folder, trained / "study")


@pytest.mark.slow
def test_each_gpu_gets_a_worker_of_its_own(monkeypatch):
    monkeypatch.setattr("sufo_core.training.device.visible_gpus", lambda: ["3", "5"])
    with cluster.connect(Options(all_gpus=True)) as client:
        client.wait_for_workers(2)
        seen = client.run(os.getenv, "CUDA_VISIBLE_DEVICES")
    assert sorted(seen.values()) == ["3", "5"]
    assert all(address.startswith("tls://127.0.0.1:") for address in seen)

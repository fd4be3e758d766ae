"""The registry: versions, studies of format 1, and analyses that fail."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd

import sufo_core
from sufo_core import arrays
from sufo_core.analyses import comparison, dynamics, gold_rsa, registry
from sufo_core.pipeline.analyse import analyse
from sufo_core.stats.dynamics import separation_and_onset
from sufo_core.study.reader import Study
from tests.support import SECRET, edit, make_rows, write_study


def notes(folder):
    return sufo_core.show(folder, "analyses").set_index("analysis")["note"].to_dict()


def test_a_new_run_stores_every_analysis(compared, scored):
    for folder in (compared, scored):
        table = sufo_core.show(folder, "analyses")
        assert not table["runs_not_stored"].any()
        assert not table["note"].any()


def test_every_analysis_comes_out_the_same_from_stored_features(compared, scored):
    for study in map(Study, (compared, scored)):
        for analysis in registry.analyses_of(study):
            for run in study.of_kind(*analysis.kinds).runs()[:1]:
                again, note = analysis.recompute(study, run)
                assert (list(again), note) == (list(analysis.stores), "")
                # The grids are stored in half precision, which may change a nearest neighbour.
                for name in again.keys() - {"separation", "onset"}:
                    stored = analysis.of_run(study, run, name)
                    pd.testing.assert_frame_equal(again[name].reset_index(drop=True), stored)


def test_a_new_version_is_worked_out_on_reading_and_stored_by_the_next_run(study, monkeypatch):
    old = next(one for one in registry.ANALYSES if one.name == "rsa")
    new = replace(
        old, version=2, compute=lambda run: {"rsa": old.compute(run)["rsa"].assign(cka=7)}
    )
    monkeypatch.setattr(registry, "ANALYSES", [new])
    assert set(new.of_runs(study, "rsa")["cka"]) == {7}
    assert len(new.outdated_runs(study)) == 2
    analyse(study.folder)
    shutil.rmtree(study.folder / "cache")
    assert set(new.of_runs(Study(study.folder), "rsa")["cka"]) == {7}

    newer, study = replace(old, version=3), Study(study.folder)
    assert newer.of_runs(study, "rsa").empty
    assert "cache does not hold" in newer.notes(study)[0]


def test_a_failing_analysis_loses_no_run_and_is_made_up_for(
    tmp_path, tiny_model, monkeypatch, capsys
):
    def fail(*_):
        raise ValueError(SECRET)

    study_file = write_study(tmp_path, make_rows(60), model=tiny_model)
    edit(study_file, "epochs = 4", "epochs = 1")
    with monkeypatch.context() as patch:
        patch.setattr("sufo_core.stats.sparsity.principal_components", fail)
        folder = sufo_core.run(study_file, tmp_path / "study", device="cpu", progress=False)
        assert len(Study(folder).runs()) == 2
        assert sufo_core.show(folder, "variance").empty
        assert len(sufo_core.show(folder, "probing"))
        said = capsys.readouterr().err + notes(folder)["sparsity"]
    assert "Sparsity failed (ValueError" in said
    assert SECRET not in said
    analyse(folder)
    assert not sufo_core.show(folder, "analyses")["runs_not_stored"].any()
    last = sufo_core.show(folder, "component_probing").groupby("task")["macro_f1"].last()
    tested = sufo_core.show(folder, "scores").query("split == 'test'")
    assert last.tolist() == tested["macro_f1"].tolist()


def test_format_1_shows_corrected_separation_with_no_cache_no_torch_and_no_change(format_1):
    folder = format_1 / "first" / "study"
    shutil.rmtree(folder / "cache")
    files = sorted(folder.glob("runs/*/*"))
    study = Study(folder)
    run = study.runs("colour")[0]
    reports, grid = run.grid("train")
    names, copies = study.label_names("colour"), study.copies[reports["report_id"]].to_numpy()
    labels = reports["label"].map(names.index).to_numpy()
    expected, _ = separation_and_onset(grid, labels, names, run.record.epochs, copies)
    shown = sufo_core.show(folder, "separation").query("task == 'colour' and view == 'train'")
    assert shown["separation"].tolist() == expected["separation"].tolist()
    old = run.table("separation").query("view == 'train'")
    assert not np.allclose(shown["separation"], old["separation"])
    assert len(dynamics.grid_chart(study, run, "train").data) == len(expected)

    script = (
        "import sys, sufo_core; sufo_core.report(*sys.argv[1:]); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, folder, format_1 / "r.html"], check=True)
    assert sorted(folder.glob("runs/*/*")) == files


def test_format_1_finds_its_copies_again_and_says_that_it_lacks_its_patients(format_1):
    folder = format_1 / "first" / "study"
    (path,) = folder.glob("inputs/*/reports.parquet")
    reports = pd.read_parquet(path)
    reports.loc[1, ["text", "text_hash"]] = reports.loc[0, ["text", "text_hash"]]
    reports.to_parquet(path)
    assert Study(folder).groups.iloc[:3].tolist() == ["0000", "0000", "0002"]
    assert not notes(folder)["comparison"]

    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["settings"]["data"]["group"] = "patient"
    (folder / "manifest.json").write_text(json.dumps(manifest))
    assert "without its column 'patient'" in notes(folder)["comparison"]
    assert "Trust" not in comparison.recommendation(Study(folder))

    manifest["settings"]["data"]["keep"] = ["patient"]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    kept = reports[["report_id"]].assign(**{"0": [f"p{row // 3}" for row in reports.index]})
    kept.to_parquet(path.with_name("kept.parquet"))
    assert Study(folder).groups.iloc[:4].tolist() == ["0000", "0000", "0000", "0003"]
    assert not notes(folder)["comparison"]


def test_format_1_leaves_out_the_weighted_sums_that_it_cannot_mend_and_says_so(format_1):
    study = Study(format_1 / "pairs" / "study")
    (run,) = study.runs("likeness")
    shown = gold_rsa.rsa_weights(study)
    assert (
        shown["weight"].tolist()
        == run.table("rsa_weights").query("within_layer > 0")["weight"].tolist()
    )
    assert len(gold_rsa.gold_rsa(study)) == len(run.table("pair_rsa"))
    assert gold_rsa.best_rsa(study)["reweighted"].isna().all()
    page = sufo_core.report(study.folder, format_1 / "r.html").read_text("utf-8")
    assert "a feature that does not vary" in page
    assert "<td>nan</td>" not in page


def test_format_1_keeps_the_weighted_sums_that_no_empty_matrix_touched(format_1, monkeypatch):
    monkeypatch.setattr(gold_rsa, "_surface", lambda _: pd.DataFrame({"length": range(30)}))
    study = Study(format_1 / "pairs" / "study")
    assert gold_rsa.best_rsa(study)["reweighted"].notna().all()
    assert not gold_rsa.ANALYSIS.notes(study)


def test_arrays_take_reports_with_the_same_features_as_copies():
    rng = np.random.default_rng(0)
    features, labels = rng.normal(size=(2, 1, 100, 4)), rng.integers(2, size=100)
    doubled = arrays.dynamics(features.repeat(2, axis=2), labels.repeat(2))
    assert doubled.separation["separation"].abs().max() < 0.3
    assert doubled.onset.empty

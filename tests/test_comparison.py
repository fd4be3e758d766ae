"""The tables that compare models, the recommendation, and the HTML report."""

import base64
import gzip
import io
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import pearsonr

import sufo_core
from sufo_core import SufoError, arrays
from sufo_core.analyses.comparison import cautions, recommendation
from sufo_core.cli import main
from sufo_core.review.session import Review
from sufo_core.study.ensemble import probabilities_key
from sufo_core.study.pooled import contests
from sufo_core.study.reader import Study
from tests.support import DEEP, SECRET, edit


@pytest.fixture
def folder(compared, tmp_path):
    return shutil.copytree(compared, tmp_path / "study")


def spoil(run, share):
    """Makes a share of a run's predictions wrong, and the rest right."""
    table = run.predictions.copy()
    labels = sorted(set(table["label"]))
    wrong = table["label"].map(dict(zip(labels, np.roll(labels, 1), strict=True)))
    is_wrong = table.groupby("split").cumcount() < share * table.groupby("split")[
        "split"
    ].transform("size")
    table.assign(predicted=wrong.where(is_wrong, table["label"])).to_parquet(
        run.folder / "predictions.parquet"
    )


def spoil_baselines(study):
    for baseline in study.baselines:
        table = study.comparison(baseline.key)
        path = study.folder / "comparisons" / f"{baseline.key}.parquet"
        spoilt = dict.fromkeys(["TF-IDF", "L1 n-grams"], table["majority label"])
        table.assign(**spoilt).to_parquet(path)
        # Without these, there is no ensemble.
        path.with_stem(probabilities_key(baseline.key)).unlink(missing_ok=True)


def lead(folder, share=0.9):
    """Makes DEEP always right, and tiny wrong on a share of one task."""
    for run in Study(folder).runs():
        spoil(run, share * ((run.id.task, run.id.model) == ("colour", "tiny")))
    spoil_baselines(Study(folder))


def test_baselines_stand_beside_the_models_on_the_same_reports(compared):
    summary = sufo_core.show(compared, "summary").query("task == 'size' and variant == 'main'")
    others = ["ensemble", "L1 n-grams", "TF-IDF", "majority label"]
    assert summary["model"].tolist() == ["tiny", DEEP, *others]
    assert summary["seeds"].tolist() == [2, 1, 1, 1, 1, 1]
    assert summary["test_reports"].nunique() == 1
    assert summary["standing"].tolist()[-2:] == ["best", "behind"]


def test_the_mean_column_is_over_whole_tasks_and_its_deviation_over_seeds(compared):
    scores = sufo_core.show(compared, "scores")
    own = scores.query("model == 'tiny' and split == 'test' and variant == 'main'")
    by_seed = own.groupby("seed")["macro_f1"].mean()
    row = sufo_core.show(compared, "ranking").set_index("model").loc["tiny"]
    assert (row["macro_f1"], row["macro_f1_sd"]) == pytest.approx((by_seed.mean(), by_seed.std()))


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({}, f"cannot choose between tiny and {DEEP}"),
        ({("colour", DEEP): 0.05}, f"cannot choose between tiny and {DEEP}"),
        ({("colour", "tiny"): 0.9}, f"Trust {DEEP} first"),
        ({("colour", "tiny"): 0.9, ("size", DEEP): 0.9}, "choose task by task"),
    ],
)
def test_the_recommendation_names_a_model_only_when_the_rest_are_clearly_behind(
    folder, wrong, words
):
    for run in Study(folder).runs():
        spoil(run, wrong.get((run.id.task, run.id.model), 0))
    spoil_baselines(Study(folder))
    assert words in recommendation(Study(folder))
    assert "16 reports cannot rank" in cautions(Study(folder))[0]


def test_the_ensemble_is_recommended_only_when_every_model_is_behind_it(folder, monkeypatch):
    def perfect(part, *_):
        return [part.runs()[0].predictions.assign(predicted=lambda own: own["label"])]

    monkeypatch.setattr("sufo_core.study.pooled.ensemble_predictions", perfect)
    lead(folder)
    assert f"Trust {DEEP} first" in recommendation(Study(folder))
    spoil(Study(folder).only("size").runs()[-1], 0.9)
    assert "Trust ensemble first" in recommendation(Study(folder))


@pytest.mark.parametrize("fate", ["missing", "diverged", "collapsed"])
def test_no_model_is_trusted_while_a_rival_has_a_run_that_is_missing_or_failed(folder, fate):
    lead(folder)
    assert f"Trust {DEEP} first" in recommendation(Study(folder))
    rival = Study(folder).only("size").runs()[0]
    if fate == "missing":
        shutil.rmtree(rival.folder)
    else:
        edit(rival.folder / "run.json", '"done"', f'"{fate}"')
    assert "Trust" not in recommendation(Study(folder))
    assert "runs of tiny are missing or have failed" in recommendation(Study(folder))


def test_no_model_is_trusted_over_a_rival_that_skipped_a_task(folder):
    lead(folder)
    for run in Study(folder).only("colour").runs()[:2]:
        spoil(run, 0)
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["pairs"] = []
    manifest["runs"] = [r for r in manifest["runs"] if (r["task"], r["model"]) != ("size", "tiny")]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    assert "not set against tiny on every task" in recommendation(Study(folder))


def test_a_lead_that_is_clear_on_one_task_may_be_chance_over_several(folder):
    words = set()
    for wrong in range(5, 13):
        lead(folder, (wrong - 0.5) / 17)
        words.add(
            re.findall("cannot choose|could be chance|Trust", recommendation(Study(folder)))[0]
        )
    assert words == {"cannot choose", "could be chance", "Trust"}


def test_a_collapsed_run_counts_in_the_scores_and_points_to_no_report(folder):
    run = Study(folder).only("colour").runs()[0]
    before = sufo_core.show(folder, "summary")
    edit(run.folder / "run.json", '"done"', '"collapsed"')
    after = sufo_core.show(folder, "summary")
    assert after["macro_f1"].equals(before["macro_f1"])
    assert (after["collapsed_seeds"] - before["collapsed_seeds"]).sum() == 1
    own = "task == 'colour' and model == 'tiny' and seed == 0"
    assert set(sufo_core.show(folder, "predictions").query(own)["status"]) == {""}
    assert sufo_core.show(folder, "outliers").query(own).empty


def test_the_stored_groups_are_what_is_resampled(folder):
    lead(folder)
    (path,) = folder.glob("inputs/*/reports.parquet")
    reports = pd.read_parquet(path)
    reports.assign(group=(reports.index % 3).astype(str), copy_of=reports["report_id"]).to_parquet(
        path
    )
    assert set(sufo_core.show(folder, "differences")["outcome"]) == {"within noise"}
    tested = contests(Study(folder))[0][0]
    groups = Study(folder).groups[tested.report_ids]
    expected = arrays.summary(tested.truth, tested.predictions, groups)
    assert sufo_core.show(folder, "summary").iloc[0][list(expected)].to_dict() == expected


def test_a_model_that_lacks_a_task_has_no_mean(folder):
    shutil.rmtree(Study(folder).only("colour").runs()[-1].folder)
    assert sufo_core.show(folder, "ranking").set_index("model")["macro_f1"].isna().to_dict() == {
        "tiny": False,
        "ensemble": False,
        "L1 n-grams": False,
        "TF-IDF": False,
        "majority label": False,
        DEEP: True,
    }
    assert cautions(Study(folder))[-1].startswith("1 run(s) have not finished")


def test_disagreements_are_the_test_reports_with_different_predictions(folder):
    for run in Study(folder).only("colour").runs():
        spoil(run, 0.2 if run.id.model == DEEP else 0)
    found = sufo_core.show(folder, "disagreements").query("task == 'colour' and other == @DEEP")
    spoilt = Study(folder).only("colour").runs()[-1].predictions
    expected = spoilt.query("split == 'test' and label != predicted")
    assert found["report_id"].tolist() == expected["report_id"].tolist()
    assert found["other_predicted"].tolist() == expected["predicted"].tolist()
    assert len(found) == 4


def test_the_tables_are_the_analyses_of_the_cached_features(compared):
    first, _, deep = Study(compared).only("colour").runs()
    before, after, other = (
        np.load(compared / "cache" / key / "features.npy")
        for key in (first.id.pretrained_key, first.id.key, deep.id.key)
    )
    labels, splits = first.predictions["label"], first.predictions["split"]

    def own(name):
        table = sufo_core.show(compared, name)
        return table.query("task == 'colour' and model == 'tiny' and seed == 0")

    probing = own("probing").groupby("stage")["macro_f1"].agg(list)
    for stage, features in {"pretrained": before, "fine-tuned": after}.items():
        assert probing[stage] == arrays.probing(features, labels, splits)["macro_f1"].tolist()
    assert len(probing["random weights"]) == 3
    np.testing.assert_allclose(
        own("variance")["explained"], arrays.variance(after[-1, splits == "train"])["explained"]
    )
    assert own("component_probing")["macro_f1"].iloc[-1] == own("scores")["macro_f1"].iloc[-1]
    middle = own("model_rsa").query("stage == 'fine-tuned' and layer == 2").iloc[0]
    assert (middle["other"], middle["other_layer"]) == (DEEP, 4)
    assert middle["pearson"] == pytest.approx(pearsonr(pdist(after[1]), pdist(other[3]))[0])


def test_only_a_model_with_a_trained_head_has_a_perplexity(compared):
    tiny, deep = sufo_core.show(compared, "perplexity").query("task == 'colour'").itertuples()
    assert (tiny.note, pd.isna(tiny.per_token)) == ("no language-model head", True)
    assert deep.per_token == pytest.approx(26, rel=0.1)  # Untrained, it spreads over its 26 words.
    assert deep.per_character == pytest.approx(deep.per_token ** (deep.tokens / deep.characters))


def test_a_report_is_traced_through_every_cell(compared):
    run = Study(compared).runs()[0]
    reports, grid = run.grid("train")
    traced = sufo_core.show(compared, "trace", report=reports["report_id"].iloc[5])
    np.testing.assert_array_equal(traced[["pc1", "pc2"]][:12], grid[:, :, 5].reshape(12, 2))
    with pytest.raises(SufoError, match="No report of this study"):
        sufo_core.show(compared, "trace", report="none")


def test_a_model_flags_what_most_of_its_seeds_do_and_verdicts_count_at_once(folder):
    def table(name):
        return sufo_core.show(folder, name, fence=0.5).query("task == 'size'")

    outliers = table("outliers").query(
        "variant == 'main' and split == 'train' and status == 'outlier'"
    )
    votes = outliers.groupby(["model", "report_id"]).size()
    assert (
        table("flags").set_index(["model", "report_id"])["flagging_seeds"].to_dict()
        == votes.to_dict()
    )
    both_seeds = set(votes["tiny"].index[votes["tiny"] == 2])
    assert 0 < len(both_seeds) < len(votes["tiny"])
    overlap = table("overlap").query("model == 'tiny' and other == @DEEP").iloc[0]
    assert overlap["shared"] == len(both_seeds & set(votes[DEEP].index))

    Review(Study(folder), "size", "tester").judge(min(both_seeds), "boundary")
    hard = table("hard_outliers").iloc[0]
    assert hard[["flagged", "reviewed", "hard", "boundary"]].tolist() == [len(both_seeds), 1, 1, 1]


def unpacked(html):
    packed = re.findall(r'data-(?:csv|figure)="([^"]+)"', html)
    return [gzip.decompress(base64.b64decode(one)).decode() for one in packed]


def test_the_report_holds_every_table_and_no_text_note_or_id(folder, tmp_path):
    Review(Study(folder), "colour", "tester").judge("0007", "boundary", note=SECRET)
    assert main(["report", str(folder), "--out", str(tmp_path / "r.html")]) == 0
    html = (tmp_path / "r.html").read_text("utf-8")
    own, files = html[: html.index("<script>")], unpacked(html)
    for text in (own, *files):
        assert SECRET not in text
        assert not re.search(r'[",>]0007[",<]', text)
    assert DEEP not in own
    assert "&lt;b&gt;deep" in own
    names = sufo_core.tables(folder)
    for name, text in zip(names, files[-len(names) :], strict=True):
        assert pd.read_csv(io.StringIO(text)).shape == sufo_core.show(folder, name).shape

    sufo_core.report(folder, tmp_path / "r.html", ids=True)
    assert ",0007," in unpacked((tmp_path / "r.html").read_text("utf-8"))[-2]


def test_the_report_replaces_no_other_file_and_needs_no_finished_run(folder, tmp_path):
    (tmp_path / "mine.html").write_text("<!doctype html>mine")
    for name, cause in {"mine.html": "not an earlier report", "r.pdf": r"\.html"}.items():
        with pytest.raises(SufoError, match=cause):
            sufo_core.report(folder, tmp_path / name)
    shutil.rmtree(folder / "runs")
    assert "No run has results" in sufo_core.report(folder, tmp_path / "r.html").read_text("utf-8")

"""Similarity tasks: their numerics against peers, and a study from end to end."""

import shutil

import numpy as np
import pandas as pd
import pytest
from plotly.offline import get_plotlyjs
from rsatoolbox.model import ModelWeighted, fit_regress_nn
from rsatoolbox.rdm import RDMs
from scipy import stats
from scipy.optimize import nnls
from scipy.spatial.distance import pdist, squareform
from sklearn.linear_model import RidgeCV

import sufo_core
from sufo_core import SufoError
from sufo_core.corpus.reports import read_corpus
from sufo_core.review.session import Review
from sufo_core.stats import correlation, decoding, surface
from sufo_core.stats.bootstrap import Bootstrap
from sufo_core.stats.decoding import MAX_PAIRS, analysed_rows
from sufo_core.stats.pair_rsa import Reweighting, pair_rsa
from sufo_core.stats.representations import REPRESENTATIONS, representations
from sufo_core.study.reader import Study
from tests.support import PAIRS_FILE, SECRET, edit, make_pairs, write_study
from tests.test_docs import ROOT


def pooled_pairs(pairs=60):
    rng = np.random.default_rng(0)
    scores = rng.integers(11, size=pairs) / 2
    pooled = rng.normal(size=(2, 6, pairs, 12)).astype(np.float32)
    pooled[1, 0, :, :3] += 2 * scores[:, None]
    return pooled, scores


def test_correlations_are_scipys():
    rng = np.random.default_rng(0)
    gold = rng.integers(6, size=300).astype(float)
    predicted = (gold + rng.normal(size=300)).round(1)
    assert correlation.spearman(predicted, gold) == pytest.approx(
        stats.spearmanr(predicted, gold)[0]
    )
    peer = stats.pearsonr(predicted, gold)
    interval = peer.confidence_interval(method=stats.BootstrapMethod(method="percentile", rng=0))
    found = correlation.pearson_estimate(predicted[None], gold, Bootstrap(np.arange(300)))
    assert (found.value, *found.interval()) == pytest.approx((peer.statistic, *interval), abs=0.005)
    assert np.isnan(correlation.pearson(np.full(300, 0.1), gold))


@pytest.mark.parametrize("width", [8, 200])
def test_held_out_ridge_is_scikit_learns_with_its_penalty_chosen_inside_each_fold(width):
    rng = np.random.default_rng(0)
    features, folds = rng.normal(size=(50, width)) + 3, decoding.assign_folds(50)
    targets = np.column_stack([features[:, 0] + 0.3 * rng.normal(size=50), rng.normal(size=50)])
    penalties = np.array(decoding.PENALTIES) * features.var(axis=0).sum()
    expected = np.empty(targets.shape)
    for fold in range(10):
        ridge = RidgeCV(penalties, alpha_per_target=True)
        ridge.fit(features[folds != fold], targets[folds != fold])
        expected[folds == fold] = ridge.predict(features[folds == fold])
    np.testing.assert_allclose(
        decoding.held_out_ridge(features, targets, folds), expected, atol=1e-6
    )


def test_decoding_finds_the_layer_that_holds_the_score_and_the_control_does_not():
    table = decoding.decode_layers(*pooled_pairs()).sort_values("pearson", ascending=False)
    assert table.iloc[0][["layer", "representation"]].tolist() == [2, "cls"]
    assert table["pearson"].iloc[0] > 0.9 > 0.5 > table["shuffled"].max()
    assert len(table) == 14
    assert abs(table["shuffled"].mean()) < 0.15


def test_basic_rsa_is_scipys_for_all_ten_representations():
    pooled, scores = pooled_pairs()
    tables = pair_rsa(pooled, scores, pd.DataFrame({"length": np.arange(60)}))
    found = tables["pair_rsa"].query("layer == 2").set_index("representation")["spearman"]
    for name, vectors in representations(pooled[1]).items():
        expected = stats.spearmanr(pdist(vectors), pdist(scores[:, None]))[0]
        assert found[name] == pytest.approx(expected, abs=1e-4)
    assert list(found.index) == list(REPRESENTATIONS)
    weights = tables["rsa_weights"]
    np.testing.assert_allclose(weights.groupby("within_layer")["weight"].sum(), 1)
    assert weights.groupby("within_layer").size().tolist() == [21, 10, 10]
    assert tables["reweighted_rsa"]["shuffled"].abs().max() < 0.3


def test_reweighting_has_rsatoolboxs_weights_and_a_naive_loops_score():
    pooled, scores = pooled_pairs()
    matrices = np.stack([pdist(own) for layer in pooled for own in representations(layer).values()])
    gold, folds = pdist(scores[:, None]), decoding.assign_folds(60)
    fit = Reweighting(matrices, gold[None], folds).fit(np.arange(20))

    scaled = matrices / np.sqrt(np.square(matrices).mean(axis=1, keepdims=True))
    # Its solver has an absolute tolerance, and never ends on matrices of ordinary size.
    theirs = fit_regress_nn(ModelWeighted("", RDMs(scaled / 1e6)), RDMs(gold[None]), "cosine")
    np.testing.assert_allclose(fit.weights / np.linalg.norm(fit.weights), theirs, atol=1e-6)
    predicted, truth = [], []
    for fold in range(10):
        held = folds == fold
        test, train = (squareform(np.outer(own, own), checks=False) for own in (held, ~held))
        predicted += list(nnls(scaled[:, train].T, gold[train])[0] @ scaled[:, test])
        truth += list(gold[test])
    assert fit.spearman[0] == pytest.approx(stats.spearmanr(predicted, truth)[0], abs=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_empty_and_duplicate_matrices_get_no_weight_and_the_rest_get_a_direct_fits(seed):
    rng = np.random.default_rng(seed)
    scores = rng.random(40)
    real = np.stack([pdist(scores[:, None] + rng.normal(size=(40, 2))) for _ in range(12)])
    matrices = np.insert(real, [1, 3, 5, 9], 0, axis=0).astype(np.float32)
    matrices[4], matrices[7] = 3 * real[0], 1e-15 * rng.random(real.shape[1])
    gold, folds = pdist(scores[:, None])[None], decoding.assign_folds(40)
    fit = Reweighting(matrices, gold, folds).fit(np.arange(16))

    direct = nnls((real / np.sqrt(np.square(real).mean(axis=1, keepdims=True))).T, gold[0])[0]
    np.testing.assert_allclose(fit.weights, np.insert(direct, [1, 3, 5, 9], 0), atol=1e-6)
    assert not fit.weights[[1, 4, 7, 12]].any()
    without = Reweighting(real, gold, folds).fit(np.arange(12))
    assert fit.spearman == pytest.approx(without.spearman, abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_a_feature_that_only_one_pair_has_gets_no_weight_in_the_fold_that_holds_it_out(seed):
    rng = np.random.default_rng(seed)
    scores, folds = rng.random(40), decoding.assign_folds(40)
    noisy = [pdist(scores[:, None] + rng.normal(size=(40, 2))) for _ in range(6)]
    matrices = np.stack([*noisy[:3], pdist(np.eye(40)[:, [seed]] / 3), *noisy[3:]])
    gold, predicted, truth = pdist(scores[:, None]), [], []
    for fold in range(10):
        held = folds == fold
        test, train = (squareform(np.outer(own, own), checks=False) for own in (held, ~held))
        predicted += list(nnls(matrices[:, train].T, gold[train])[0] @ matrices[:, test])
        truth += list(gold[test])
    fit = Reweighting(matrices, gold[None], folds).fit(np.arange(7))
    assert fit.spearman[0] == pytest.approx(stats.spearmanr(predicted, truth)[0], abs=1e-6)


def test_surface_features_follow_their_definitions():
    pairs = [("the dose the dose", "pain"), ("The dose rose", "new pain")]
    found = surface.surface_features(pairs, np.array([True, False])).iloc[1]
    assert found.tolist() == pytest.approx([2.5, 3 / 2.5, 2 / 2.5, 1 / 2.5, 1])


def test_p_values_are_corrected_for_the_tests_made_and_small_cells_say_so():
    rng = np.random.default_rng(0)
    features = pd.DataFrame(rng.random((65, 5)), columns=surface.FEATURES)
    loss, scores = features["length"] + rng.random(65), np.repeat([0, 1, 2.0], [30, 30, 5])
    table = surface.loss_table(loss.to_numpy(), scores, features, np.arange(65))
    expected = stats.spearmanr(loss, features["length"])
    assert table.iloc[0][["spearman", "p_corrected"]].tolist() == pytest.approx(
        [expected[0], 15 * expected[1]]
    )
    assert set(table.query("gold == '2'")["note"]) == {"too few pairs"}
    halves = surface.loss_table(loss.to_numpy(), np.linspace(1, 5, 65), features, np.arange(65))[
        "gold"
    ]
    assert halves.unique().tolist()[:4] == ["all", "1", "1.5", "2"]


def test_many_test_pairs_are_sampled_and_few_are_joined_by_validation():
    splits = np.repeat(["train", "validation", "test"], [100, 50, 5000])
    assert len(rows := analysed_rows(splits)) == MAX_PAIRS
    assert rows.min() >= 150
    assert analysed_rows(splits[:180]).tolist() == list(range(100, 180))


def test_both_layouts_learn_a_score_on_any_scale_and_the_ensemble_is_their_mean(scored):
    summary = sufo_core.show(scored, "similarity").set_index("model")
    assert list(summary.index) == ["tiny", "xlnet", "ensemble", "untrained cosine", "TF-IDF"]
    assert summary["pearson"].drop("untrained cosine").min() > 0.9
    pairs = sufo_core.show(scored, "pair_predictions")
    wide = pairs.pivot(index=["report_id", "score"], columns="model", values="predicted")
    np.testing.assert_allclose(wide["ensemble"], wide[["tiny", "xlnet"]].mean(axis=1))
    gold = wide.index.get_level_values("score")
    assert np.abs(wide["ensemble"] - gold).mean() < 30
    assert summary.at["ensemble", "spearman"] == pytest.approx(
        stats.spearmanr(wide["ensemble"], gold)[0]
    )
    scores = sufo_core.show(scored, "scores").query("split == 'test' and model == 'tiny'")
    assert scores["pearson"].tolist()[0] == pytest.approx(summary.at["tiny", "pearson"])
    assert scores["macro_f1"].isna().tolist() == [True, False]


def test_fine_tuning_shows_in_decoding_and_the_depth_table_only_rises(scored):
    last = sufo_core.show(scored, "decoding").query("layer == 3 and representation == 'cls'")
    assert set(last["stage"]) == {"pretrained", "fine-tuned"}
    assert last.query("stage == 'fine-tuned'")["pearson"].min() > 0.9
    assert len(sufo_core.show(scored, "best_decoding")) == 10
    for _, own in sufo_core.show(scored, "least_depth").groupby("model"):
        assert own["pearson"].is_monotonic_increasing
        assert (own["layer"].iloc[0], own["behind_best"].iloc[-1]) == (1, 0)


def test_the_worst_pairs_are_reviewed_counted_and_exported_as_usual(scored, tmp_path):
    study = Study(shutil.copytree(scored, tmp_path / "study"))
    pairs = sufo_core.show(scored, "pair_predictions").query("model == 'ensemble'")
    error = (pairs["predicted"] - pairs["score"]).set_axis(pairs["report_id"])
    review = Review(study, "likeness", "tester")
    assert review.queue == error.abs().sort_values(ascending=False).index.tolist()
    over, under = error.idxmax(), error.idxmin()
    assert [len(review.offered(one)) for one in (over, under)] == [6, 3]
    review.judge(over, "template")
    review.judge(under, "unknown")
    Review(study, "likeness", "other").judge(under, "unknown")
    with pytest.raises(SufoError):
        review.judge(over, "boundary")
    counts = sufo_core.show(study.folder, "error_counts").query("pairs > 0")
    assert counts[["direction", "category"]].to_numpy().tolist() == [
        ["over-predicted", "template"],
        ["under-predicted", "unknown"],
    ]
    assert sufo_core.show(study.folder, "agreement")["reports"].tolist() == [1, 1]
    exported = sufo_core.export(study.folder, tmp_path / "out.xlsx").query("task == 'likeness'")
    assert exported.set_index("report_id").at[over, "category_name"] == "Reuse of phrase template"


def test_every_table_and_the_report_work_for_a_mixed_study_and_for_scores_alone(scored, tmp_path):
    for folder in (scored, ROOT / "data" / "example-pairs"):
        page = sufo_core.report(folder, tmp_path / "report.html").read_text("utf-8")
        assert "Dissimilarity matrices" in page
        assert ("Confusion matrices" in page) == (folder == scored)
        assert SECRET not in page.replace(get_plotlyjs(), "")


def test_a_file_with_no_header_and_stray_quotes_loads_by_position(tmp_path):
    for name in ("train", "test"):
        lines = [
            f'"He said {name} {n}\tIt is 5" wide, "really\t{n % 6},5' + "\tmore" * (n % 2)
            for n in range(30)
        ]
        (tmp_path / f"clinicalSTS2019.{name}.txt").write_text("\r\n".join(lines))
    corpus = read_corpus(shutil.copy(ROOT / "data/paper/clinical-sts.toml", tmp_path / "s.toml"))
    assert '"He said test 7\n\nIt is 5" wide, "really' in corpus.reports["text"].tolist()
    assert sorted(corpus.tasks["similarity"].scores.unique()) == [n + 0.5 for n in range(6)]
    assert sufo_core.check(tmp_path / "s.toml").tasks["similarity"].splits["test"] == 30


@pytest.mark.parametrize(
    ("score", "message"), [("high", "row 3 is not a number"), ("1,250", "row 3 may mark decimals")]
)
def test_a_doubtful_score_is_refused_by_row(tmp_path, score, message):
    rows = make_pairs(40)
    rows[1]["score"] = score
    study_file = write_study(tmp_path, rows, PAIRS_FILE, model="ab")
    with pytest.raises(SufoError, match=message):
        sufo_core.check(study_file)
    edit(study_file, '["first", "second"]', '"first"')
    with pytest.raises(SufoError, match="must name two columns"):
        sufo_core.check(study_file)

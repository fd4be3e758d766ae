"""The analyses on plain arrays, against peer libraries and naive versions."""

import numpy as np
import pandas as pd
import pytest
import rsatoolbox
from scipy import stats
from scipy.spatial.distance import pdist
from scipy.special import softmax
from sklearn import metrics
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sufo_core import SufoError, arrays
from sufo_core.stats.probing import PENALTIES, logistic_path
from tests.support import clusters


def noisy(labels, share, seed):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(len(labels)) < share, rng.permutation(labels), labels)


def peer_probe(penalty, features, labels):
    # With two labels it fits one logit, not two, so the same fit takes half the penalty.
    inverse = (2 if len(set(labels)) == 2 else 1) / (penalty * len(labels))
    classifier = LogisticRegression(C=inverse, class_weight="balanced", tol=1e-9, max_iter=5000)
    return make_pipeline(StandardScaler(), classifier).fit(features.astype(float), labels)


@pytest.mark.parametrize(("width", "n_labels"), [(16, 2), (16, 4), (200, 3)])
def test_the_probe_is_scikit_learns_logistic_regression(width, n_labels):
    features, labels, _ = clusters(width=width, n_labels=n_labels)
    layer = features[1] * np.geomspace(0.01, 30, width) + 5
    layer[:, 0] = 7
    labels[:50] = 0
    heads = logistic_path(layer[:90], labels[:90], n_labels, PENALTIES)
    for penalty, head in zip(PENALTIES, heads, strict=True):
        expected = peer_probe(penalty, layer[:90], labels[:90]).predict_proba(layer)
        np.testing.assert_allclose(softmax(head(layer), axis=1), expected, atol=0.02)


def test_probing_chooses_on_validation_and_scores_on_test():
    features, labels, splits = clusters(reports=300)
    train, validation, test = (splits == split for split in ("train", "validation", "test"))
    found = arrays.probing(features, labels, splits)
    for layer, row in zip(features, found.itertuples(), strict=True):
        fits = [peer_probe(p, layer[train], labels[train]).predict(layer) for p in PENALTIES]
        f1 = [metrics.f1_score(labels[validation], f[validation], average="macro") for f in fits]
        assert row.penalty == PENALTIES[np.argmax(f1)]
        assert row.accuracy == pytest.approx((fits[np.argmax(f1)] == labels)[test].mean())
    assert found["macro_f1"].iloc[0] < 0.5 < 0.95 < found["macro_f1"].iloc[-1]


def test_a_probe_copes_with_constant_features_and_a_label_that_train_lacks():
    features, labels, splits = clusters()
    labels[(labels == 2) & (splits == "train")] = 0
    features[0] = 1
    assert arrays.probing(features, labels, splits)["accuracy"].between(0.1, 0.8).all()


def test_two_models_meet_at_the_same_relative_depth():
    shallow, deep = clusters(0, layers=3)[0], clusters(1, layers=6, width=40)[0]
    found = arrays.rsa(deep, shallow)
    assert found[["layer", "other_layer"]].to_numpy().tolist() == [[2, 1], [4, 2], [6, 3]]
    for row in found.itertuples():
        one, other = deep[row.layer - 1].astype(float), shallow[row.other_layer - 1].astype(float)
        assert row.pearson == pytest.approx(stats.pearsonr(pdist(one), pdist(other))[0])
        assert row.spearman == pytest.approx(stats.spearmanr(pdist(one), pdist(other))[0])
        # Its whitened cosine of squared distances is linear CKA.
        rdms = [rsatoolbox.rdm.calc_rdm(rsatoolbox.data.Dataset(x)) for x in (one, other)]
        assert row.cka == pytest.approx(rsatoolbox.rdm.compare(*rdms, "cosine_cov").item())


@pytest.mark.parametrize("width", [16, 200])
def test_variance_is_that_of_scikit_learns_components(width):
    last = clusters(width=width)[0][-1]
    expected = PCA(svd_solver="full").fit(last.astype(float)).explained_variance_ratio_
    np.testing.assert_allclose(arrays.variance(last)["explained"], expected, atol=1e-9)


@pytest.mark.parametrize("is_linear", [True, False])
def test_component_probing_equals_one_reconstruction_for_each_k(is_linear):
    features, labels, splits = clusters()
    last, train, test = features[-1].astype(float), splits == "train", splits == "test"
    fitted = LogisticRegression().fit(np.tanh(last[train]), labels[train])

    def head(rows):
        return (rows if is_linear else np.tanh(rows)) @ fitted.coef_.T + fitted.intercept_

    given = (fitted.coef_, fitted.intercept_) if is_linear else head
    found = arrays.component_probing(last, labels, splits, given)
    pca = PCA().fit(last[train])
    for k, macro_f1 in found[["k", "macro_f1"]].itertuples(index=False):
        kept = pca.transform(last[test]) * (np.arange(16) >= 16 - k)
        predicted = head(pca.inverse_transform(kept)).argmax(axis=1)
        assert macro_f1 == pytest.approx(metrics.f1_score(labels[test], predicted, average="macro"))
    assert found["macro_f1"].iloc[-3] < 0.6 < 0.95 < found["macro_f1"].iloc[-1]


def test_component_probing_has_every_k_with_fewer_reports_than_dimensions():
    features, labels, splits = clusters(reports=40, width=64)
    fitted = LogisticRegression().fit(features[-1], labels)
    head = fitted.coef_[::-1], fitted.intercept_[::-1]
    found = arrays.component_probing(features[-1], labels, splits, head, outputs=[2, 1, 0])
    assert (len(found), found["accuracy"].iloc[-1]) == (64, 1)


def test_scores_are_scikit_learns_as_a_mean_over_seeds():
    labels = np.random.default_rng(0).choice(["low", "mid", "high"], 200, p=[0.6, 0.3, 0.1])
    seeds = [noisy(labels, 0.3, seed) for seed in range(3)]
    f1 = [metrics.f1_score(labels, seed, average="macro") for seed in seeds]
    summary = arrays.summary(labels, seeds)
    assert (summary["macro_f1"], summary["macro_f1_sd"]) == pytest.approx(
        (np.mean(f1), np.std(f1, ddof=1))
    )
    recalls = pd.DataFrame([metrics.recall_score(labels, seed, average=None) for seed in seeds])
    by_label = arrays.label_summary(labels, seeds)[["accuracy", "accuracy_sd"]]
    np.testing.assert_allclose(by_label, recalls.agg(["mean", "std"]).T)
    counts = np.mean([metrics.confusion_matrix(labels, seed) for seed in seeds], axis=0)
    np.testing.assert_allclose(arrays.confusion(labels, seeds)["reports"], counts.ravel())
    shares = counts / counts.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(arrays.confusion(labels, seeds)["share"], shares.ravel())
    right = [metrics.accuracy_score(labels, seed) for seed in seeds]
    assert summary["accuracy_sd"] == pytest.approx(np.std(right, ddof=1))


def test_the_paired_interval_is_scipys():
    labels = np.arange(300) % 2
    first = noisy(labels, 0.3, 0)
    second = noisy(first, 0.15, 1)

    def gap(truth, *models, axis=-1):
        def f1(hit, said):
            return 2 * (hit & said).sum(axis) / (hit.sum(axis) + said.sum(axis))

        one, other = ((f1(truth == 0, m == 0) + f1(truth == 1, m == 1)) / 2 for m in models)
        return one - other

    peer = stats.bootstrap((labels, first, second), gap, paired=True, method="percentile", rng=0)
    found = arrays.difference(labels, first, second)
    assert found["difference"] == pytest.approx(gap(labels, first, second))
    assert (found["ci_low"], found["ci_high"]) == pytest.approx(peer.confidence_interval, abs=0.004)
    assert (found["outcome"], arrays.difference(labels, second, first)["outcome"]) == (
        "better",
        "worse",
    )


def test_a_few_reports_or_one_unlucky_seed_decide_nothing():
    labels = np.arange(50) % 2
    five_wrong = np.concatenate([1 - labels[:5], labels[5:]])
    found = arrays.difference(labels, labels, five_wrong)
    assert (found["ci_low"] > 0, found["outcome"]) == (True, "within noise")
    labels = np.arange(2000) % 2
    found = arrays.difference(labels, [labels] * 3, [labels, labels, noisy(labels, 0.5, 0)])
    assert (found["difference"] > 0.05, found["outcome"]) == (True, "within noise")


def test_models_disagree_by_what_most_of_their_seeds_say():
    assert arrays.disagreements([list("aab"), list("abb"), list("bbb")], list("aab")).tolist() == [
        1
    ]
    assert arrays.disagreements([3.0, 4.0], [3, 5]).tolist() == [1]


def test_the_baselines_learn_from_train_alone():
    texts = [f"score {digit}+1" for digit in [3, 3, 4] * 20]
    labels, splits = (
        [3, 3, 4] * 10 + [4, 4, 3] * 10,
        np.repeat(["train", "validation", "test"], [24, 6, 30]),
    )
    found = arrays.baselines(texts, labels, splits)
    assert found["TF-IDF"].tolist() == ["3", "3", "4"] * 20
    assert set(found["majority label"]) == {"3"}


def test_the_baseline_sees_whether_the_texts_of_a_pair_match():
    pairs = np.random.default_rng(0).choice(["olive", "azure", "red"], (120, 2))
    labels = pairs[:, 0] == pairs[:, 1]
    found = arrays.baselines(pairs, labels, np.repeat(["train", "validation", "test"], 40))
    assert found["TF-IDF"].tolist() == list(map(str, labels))


def test_dynamics_finds_where_and_when_the_labels_part():
    (mixed, _, apart), labels, _ = clusters()
    epochs = np.array([[mixed] * 3, [mixed] * 3, [mixed, apart, apart], [mixed, apart, apart]])
    found = arrays.dynamics(epochs, labels)
    assert found.coordinates.shape == (3, 4, 120, 2)
    assert found.onset.to_numpy().tolist() == [[label, 2, 2] for label in ("", "0", "1", "2")]


def test_outliers_and_their_overlap():
    features, labels, _ = clusters()
    last, recorded = features[-1].copy(), labels.copy()
    last[0] *= 3
    recorded[1] = 2
    found = arrays.outliers(last, recorded, labels)
    assert found.reports["status"][:3].tolist() == ["outlier", "misplaced", "inside"]
    assert found.rectangles["label"].tolist() == ["0", "1", "2"]
    tight = arrays.outliers(last, recorded, labels, fence=0.1).reports["status"]
    assert (tight == "outlier").sum() > 20
    votes = arrays.flags([[True, True, False], [True, False, False]])
    assert votes.to_numpy().tolist() == [[2, 2, True], [2, 1, False], [2, 0, False]]
    overlap = arrays.overlap({"a": [1, 2, 3], "b": [3, 4]}).iloc[1]
    assert (overlap["shared"], overlap["jaccard"]) == (1, 0.25)


def test_perplexity_of_a_fair_die():
    found = arrays.perplexity(np.log([1 / 6] * 10), characters=20)
    assert (found["per_token"], found["per_character"]) == pytest.approx((6, 6**0.5))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda f, y, s: arrays.probing(f[0], y, s), r"shape \(layers, reports, width\)"),
        (lambda f, y, s: arrays.probing(f * np.nan, y, s), "NaN"),
        (lambda f, y, s: arrays.probing(f, y[1:], s), "119 reports, where 120"),
        (lambda f, y, s: arrays.probing(f, y, ["dev"] * 120), "train, validation or test"),
        (lambda f, y, s: arrays.rsa(f, f[:, 1:]), "119 reports"),
        (lambda f, y, s: arrays.summary([1, None], [1, 1]), "label is missing"),
        (lambda f, y, s: arrays.summary(y, y[:60]), "60 reports"),
        (lambda f, y, s: arrays.outliers(f[0], y, y, fence=-1), "fence"),
        (lambda f, y, s: arrays.component_probing(f[0], y, s, (f[0], y)), "needs a weight"),
        (lambda f, y, s: arrays.perplexity([0.5], 3), "at most 0"),
        (lambda f, y, s: arrays.subset(y, {0: 1, 1: 1}), "for each label: 0, 1, 2"),
    ],
)
def test_a_mistake_is_named(call, cause):
    with pytest.raises(SufoError, match=cause):
        call(*clusters())

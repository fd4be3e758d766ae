"""Numerics against scikit-learn, scipy, rsatoolbox or a naive loop."""

import numpy as np
import pytest
import rsatoolbox
from scipy.spatial.distance import pdist
from scipy.stats import pearsonr, spearmanr
from sklearn.decomposition import PCA
from sklearn.metrics import balanced_accuracy_score, f1_score, recall_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from sufo_core.stats.dynamics import align, onset, separation_and_onset
from sufo_core.stats.projection import fit_plane
from sufo_core.stats.rsa import layer_similarity
from sufo_core.stats.scores import confusion, early_margin, macro_f1


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("shape", [(20, 64), (200, 16), (150, 200), (300, 140)])
def test_the_plane_is_scikit_learns(rng, shape):
    features = (100 + rng.normal(size=shape) * np.geomspace(3, 0.01, shape[1])).astype(np.float32)
    plane, peer = fit_plane(features), PCA(2, svd_solver="full").fit(features.astype(float))
    others = 100 + rng.normal(size=(9, shape[1]))
    np.testing.assert_allclose(plane.project(others), peer.transform(others), atol=1e-3)
    np.testing.assert_allclose(plane.explained, peer.explained_variance_ratio_, rtol=1e-4)


@pytest.mark.parametrize(
    "features",
    [
        np.ones((1, 8)),
        np.ones((5, 8)),
        np.eye(2, 8),
        np.eye(2, 200).repeat(90, 0),
        np.full((150, 200), 0.1, np.float32),
    ],
)
def test_an_axis_with_no_variance_is_zero(features):
    points = fit_plane(features).project(features)
    assert np.isfinite(points).all()
    assert not points[:, 1].any()


def test_rsa_matches_scipy_and_rsatoolbox(rng):
    before = (50 + rng.normal(size=(2, 40, 12))).astype(np.float32)
    after = (before + rng.normal(size=before.shape)).astype(np.float32)
    ours = layer_similarity(before, after)
    for layer, pair in enumerate(zip(before, after, strict=True)):
        old, new = map(pdist, pair)
        expected = [layer + 1, pearsonr(old, new)[0], spearmanr(old, new)[0]]
        assert ours.loc[layer, ["layer", "pearson", "spearman"]].tolist() == pytest.approx(expected)
        data = [rsatoolbox.data.Dataset(features.astype(float)) for features in pair]
        rdms = [rsatoolbox.rdm.sqrt_transform(rsatoolbox.rdm.calc_rdm(one)) for one in data]
        assert ours["pearson"][layer] == pytest.approx(rsatoolbox.rdm.compare(*rdms, "corr").item())


def test_spearman_shares_ranks_between_ties(rng):
    before, after = rng.choice([-1.0, 1.0], size=(2, 1, 16, 4))
    expected = spearmanr(pdist(before[0]), pdist(after[0]))[0]
    assert layer_similarity(before, after)["spearman"].item() == pytest.approx(expected)


def separation(points, labels, copies=None):
    """Of one cell: by label, and whether any has an onset."""
    copies = np.arange(len(labels)) if copies is None else copies
    cells, onsets = separation_and_onset(points[None, None], labels, "abcd", [0], copies)
    return cells.set_index("label")["separation"], len(onsets) > 0


def test_separation_is_adjusted_leave_one_out_accuracy_and_youdens_j(rng):
    labels = rng.choice(3, 90, p=[0.6, 0.3, 0.1])
    points = rng.normal(size=(90, 2)) + labels[:, None]
    guessed = cross_val_predict(KNeighborsClassifier(1), points, labels, cv=LeaveOneOut())
    scores, _ = separation(points, labels)
    assert scores.index.tolist() == ["", "a", "b", "c"]
    assert scores[""] == pytest.approx(balanced_accuracy_score(labels, guessed, adjusted=True))
    for index, name in enumerate("abc"):
        both = recall_score(labels == index, guessed == index, average=None)
        assert scores[name] == pytest.approx(both.sum() - 1)


def test_a_report_is_not_its_own_neighbour_among_identical_points():
    points = np.array([[0, 0], [0, 0], [5, 5], [5, 5]])
    assert separation(points, np.array([0, 1, 0, 1]))[0].tolist() == [-1, -1, -1]


def test_a_label_with_one_report_is_not_scored():
    points = np.array([[0, 0], [0, 1], [5, 5], [5, 6], [20, 20]])
    assert separation(points, np.array([0, 0, 1, 1, 2]))[0].index.tolist() == ["", "a", "b"]
    assert separation(points, np.array([0, 0, 0, 0, 2]))[0].empty


def test_every_label_is_at_zero_by_chance_however_unequal_and_however_often_copied(rng):
    labels, copies = np.repeat([0, 1, 2], [1700, 240, 60]), np.arange(2000).repeat(2)
    points = rng.normal(size=(2000, 2))
    scores, has_onset = separation(points[copies], labels[copies], copies)
    assert scores.abs().max() < 0.08
    assert not has_onset
    assert separation(points[copies], labels[copies])[0].min() == 1


@pytest.mark.parametrize("sizes", [[3, 3], [8, 2, 2], [30, 12, 3]])
def test_noise_gives_no_onset_and_real_separation_does(rng, sizes):
    labels = np.repeat(range(len(sizes)), sizes)
    assert sum(separation(rng.normal(size=(len(labels), 2)), labels)[1] for _ in range(50)) <= 1
    labels = labels.repeat(4)
    assert separation(rng.normal(size=(len(labels), 2)) + 9 * labels[:, None], labels)[1]


def test_alignment_undoes_sign_flips(rng):
    steady = rng.normal(size=(30, 2)) + 0.1 * rng.normal(size=(3, 4, 30, 2))
    signs = rng.choice([-1, 1], size=(3, 4, 1, 2))
    np.testing.assert_array_equal(align(steady * signs), steady * signs[-1, -1])


def test_onset_is_where_separation_is_reached_and_held():
    scores = np.array([[0, 0, 0, 0.9], [0, 0, 0, 0.1], [0, 0, 0.9, 0.9], [0.9, 0.1, 0.8, 1.0]])
    assert onset(scores) == (3, 2)
    assert onset(np.array([[0, 1.0, 0.2]])) is None
    assert onset(np.array([[0, 0.45, 0.45]])) is None
    assert onset(np.array([[0, 1.0, 0.75]])) is None


def test_macro_f1_is_scikit_learns_when_labels_are_absent(rng):
    truth, predicted = rng.choice([0, 1, 2], 50), rng.choice([0, 1, 4], 50)
    expected = f1_score(truth, predicted, average="macro")
    assert macro_f1(confusion(truth, predicted, 6)) == pytest.approx(expected)


def test_the_margin_leaves_out_epoch_zero_and_the_second_half():
    logits = np.array([[[9, 0, 0]], [[1, 3, 0]], [[2, 0, 6]], [[9, 0, 0]], [[9, 0, 0]]])
    assert early_margin(logits, np.array([0])).tolist() == [-3]

"""RSA and reweighted RSA beside rsatoolbox; projections and probing beside scikit-learn."""

from functools import partial

import numpy as np
import rsatoolbox
from rsatoolbox.model import ModelWeighted, fit_regress_nn
from rsatoolbox.rdm import RDMs
from scipy.spatial.distance import squareform
from scipy.stats import spearmanr
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.timing import report, seconds
from sufo_core.stats.decoding import assign_folds
from sufo_core.stats.dynamics import project_layers
from sufo_core.stats.pair_rsa import Fit, Reweighting, dissimilarities
from sufo_core.stats.probing import PENALTIES, fit_probe, probe_layers
from sufo_core.stats.representations import POOLS, representations
from sufo_core.stats.rsa import layer_similarity
from sufo_core.stats.scores import confusion, macro_f1
from sufo_core.stats.sparsity import component_probing, principal_components

SOLVERS = ("randomized", "arpack", "covariance_eigh")


def features(seed: int, reports: int, width: int) -> np.ndarray:
    """Twelve layers, with a variance that falls off along the components."""
    noise = np.random.default_rng(seed).normal(size=(12, reports, width))
    return (noise / np.sqrt(np.arange(1, width + 1))).astype(np.float32)


def rsa(reports: int, width: int) -> None:
    before = features(0, reports, width)
    after = before + features(1, reports, width)

    def peer() -> list[list[float]]:
        rows = []
        for pair in zip(before, after, strict=True):
            squared = [rsatoolbox.rdm.calc_rdm(rsatoolbox.data.Dataset(one)) for one in pair]
            rdms = list(map(rsatoolbox.rdm.sqrt_transform, squared))
            rows.append([rsatoolbox.rdm.compare(*rdms, by).item() for by in ("corr", "spearman")])
        return rows

    ours = layer_similarity(before, after)[["pearson", "spearman"]]
    np.testing.assert_allclose(ours, peer(), atol=1e-5)
    name = f"RSA, 12 layers, {reports} reports, width {width}"
    report(name, seconds(lambda: layer_similarity(before, after)), seconds(peer))


def reweighted(pairs: int, layers: int) -> None:
    """Ten folds and the fit to all pairs, from the same matrices."""
    rng = np.random.default_rng(0)
    scores, folds = rng.integers(11, size=pairs) / 2, assign_folds(pairs)
    pooled = rng.normal(size=(layers, len(POOLS), pairs, 64))
    pooled[..., :4] += np.linspace(0, 1, layers)[:, None, None, None] * scores[:, None]
    vectors = (own for layer in pooled for own in representations(layer).values())
    matrices, gold = np.stack(list(map(dissimilarities, vectors))), dissimilarities(scores)[None]
    # Its solver has an absolute tolerance, and never ends on matrices of ordinary size.
    matrices /= 1e8 * np.sqrt(np.square(matrices).mean(axis=1, keepdims=True))

    def peer() -> tuple[np.ndarray, float]:
        def fit(cells: np.ndarray) -> np.ndarray:
            model = ModelWeighted("", RDMs(matrices[:, cells]))
            return fit_regress_nn(model, RDMs(gold[:, cells]), "cosine", normalize=False)

        predicted, truth = [], []
        for held in (folds == fold for fold in range(10)):
            test, train = (squareform(np.outer(own, own), checks=False) for own in (held, ~held))
            # It fits the gold matrix at unit root mean square.
            predicted += list(
                fit(train) @ matrices[:, test] * np.sqrt(np.mean(gold[:, train] ** 2))
            )
            truth += list(gold[0, test])
        return fit(np.ones(gold.size, bool)), spearmanr(predicted, truth).statistic

    def ours() -> Fit:
        return Reweighting(matrices, gold, folds).fit(np.arange(len(matrices)))

    found, (weights, score) = ours(), peer()
    np.testing.assert_allclose(
        found.weights / found.weights.sum(), weights / weights.sum(), atol=1e-6
    )
    np.testing.assert_allclose(found.spearman, score, atol=1e-6)
    report(
        f"Reweighted RSA, {len(matrices)} matrices, {pairs} pairs", seconds(ours), seconds(peer, 1)
    )


def projections(reports: int, width: int) -> None:
    layers = features(0, reports, width)

    def peer(solver: str) -> list[np.ndarray]:
        return [PCA(2, svd_solver=solver, random_state=0).fit_transform(one) for one in layers]

    np.testing.assert_allclose(project_layers(layers), peer("arpack"), atol=2e-3)
    fastest = min(seconds(lambda solver=solver: peer(solver)) for solver in SOLVERS)
    name = f"Projections, 12 layers, {reports} reports, width {width}"
    report(name, seconds(lambda: project_layers(layers)), fastest)


def labelled(reports: int, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features with correlated columns, as a transformer's are; three labels; and splits."""
    rng = np.random.default_rng(0)
    layers, labels = features(0, reports, width), rng.integers(3, size=reports)
    layers[:, :, 1:4] += np.linspace(0, 1.5, 12)[:, None, None] * np.eye(3)[labels]
    turn = np.linalg.qr(rng.normal(size=(width, width)))[0].astype(np.float32)
    splits = rng.choice(["train", "validation", "test"], reports, p=[0.71, 0.18, 0.11])
    return layers @ turn, labels, splits


def probing(reports: int, width: int) -> None:
    layers, labels, splits = labelled(reports, width)
    train, validation, test = (splits == name for name in ("train", "validation", "test"))

    def peer() -> list[float]:
        scores = []
        for layer in layers:
            standard = StandardScaler().fit(layer[train]).transform(layer)
            model = LogisticRegression(class_weight="balanced", warm_start=True, max_iter=1000)
            fits = []
            for penalty in PENALTIES:
                model.set_params(C=1 / (penalty * train.sum())).fit(standard[train], labels[train])
                fits.append(model.predict(standard))
            best = max(
                fits, key=lambda fit: macro_f1(confusion(labels[validation], fit[validation], 3))
            )
            scores.append(macro_f1(confusion(labels[test], best[test], 3)))
        return scores

    ours = partial(probe_layers, layers, labels, splits, 3)
    np.testing.assert_allclose(ours()["macro_f1"], peer(), atol=0.03)
    with threadpool_limits(1):
        on_one_thread = seconds(peer)
    name = f"Probing, 12 layers, {reports} reports, width {width}"
    report(name, seconds(ours), min(seconds(peer), on_one_thread))


def components(reports: int, width: int) -> None:
    layers, labels, splits = labelled(reports, width)
    last, train, test = layers[-1].astype(float), splits == "train", splits == "test"
    head = fit_probe(last, labels, splits, 3)[1]

    def peer(pca: PCA) -> list[float]:
        coordinates, scores = pca.transform(last[test]), []
        for k in range(1, width + 1):
            rebuilt = coordinates[:, -k:] @ pca.components_[-k:] + pca.mean_
            scores.append(macro_f1(confusion(labels[test], head(rebuilt).argmax(axis=1), 3)))
        return scores

    our_fit = partial(principal_components, last[train])
    their_fit = partial(PCA(svd_solver="covariance_eigh").fit, last[train])
    ours = partial(component_probing, our_fit(), last[test], labels[test], head, 3)
    theirs = partial(peer, their_fit())
    np.testing.assert_allclose(ours()["macro_f1"], theirs(), atol=1e-9)
    scoring = seconds(ours), seconds(theirs)
    fitting = seconds(our_fit), seconds(their_fit)
    report(f"Component probing, {reports} reports, width {width}", *scoring)
    report("  with the PCA, which sparsity shares", *np.add(scoring, fitting))


def analyses() -> None:
    rsa(300, 384)
    rsa(1000, 768)
    reweighted(100, 6)
    reweighted(412, 12)
    projections(150, 384)
    projections(2000, 768)
    probing(470, 384)
    probing(3000, 768)
    components(600, 384)
    components(3000, 768)

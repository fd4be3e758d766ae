"""RSA beside rsatoolbox, and the grid's projections beside scikit-learn.

python -m benchmarks.analysis
"""

import numpy as np
import rsatoolbox
from sklearn.decomposition import PCA

from benchmarks.timing import report, seconds
from sufo_core.analysis.dynamics import project_layers
from sufo_core.analysis.rsa import layer_similarity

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


def projections(reports: int, width: int) -> None:
    layers = features(0, reports, width)

    def peer(solver: str) -> list[np.ndarray]:
        return [PCA(2, svd_solver=solver, random_state=0).fit_transform(one) for one in layers]

    np.testing.assert_allclose(project_layers(layers), peer("arpack"), atol=2e-3)
    fastest = min(seconds(lambda solver=solver: peer(solver)) for solver in SOLVERS)
    name = f"Projections, 12 layers, {reports} reports, width {width}"
    report(name, seconds(lambda: project_layers(layers)), fastest)


if __name__ == "__main__":
    rsa(300, 384)
    rsa(1000, 768)
    projections(150, 384)
    projections(2000, 768)

"""Grouping blocks into units, with no labels.

K-means alone would halve a large unit before it found a small one. So we start with too many
clusters, and merge them a pair at a time by how much tighter each split makes the clusters,
against the length of contact that it needs.
"""

import warnings
from dataclasses import dataclass

import numpy as np

from minemap.metrics.classification import best_match, count_pairs

MAX_SUGGESTED = 8
SEEDS, STARTS = 3, 3  # each seed keeps the best of its starts, and the seeds are then compared

_CONTACT_COST = 5  # for each side shared by two units, over the number of blocks
_RIBBON_WIDTH, _DETOUR, _RIBBON_COST = 3.5, 1.2, 0.7  # the width is in blocks
_RARE = 0.015
_RIDGE = 0.3  # in units of the variance between neighbours
_MIN_GAIN, _MIN_GAIN_SHARE = 0.05, 0.3  # for a unit to count, alone and against the best one


@dataclass(frozen=True)
class Clustering:
    """The best grouping found.

    Attributes:
        groups: (N,) cluster of each block, the largest first.
        gains: For each number of clusters, the fall in cost from one fewer.
        agreement: The share of blocks on which two seeds agree, on average.
        stability: (K,) each cluster's mean overlap with its match under the other seeds.
    """

    groups: np.ndarray
    gains: dict[int, float]
    suggested: int
    agreement: float
    stability: np.ndarray


class Mixture:
    """Gaussians with one shared covariance, fitted to (N, F) points in groups 0, 1, …"""

    def __init__(self, points: np.ndarray, groups: np.ndarray) -> None:
        self.sizes = np.bincount(groups)
        sums = np.stack([np.bincount(groups, column) for column in points.T], axis=1)
        self.means = sums / np.maximum(self.sizes, 1)[:, None]
        scatter = (points.T @ points - sums.T @ self.means) / len(points)
        self.covariance = scatter + _RIDGE * np.eye(points.shape[1])

    def nearest(self, points: np.ndarray) -> np.ndarray:
        weights, bias = discriminant(self.means, self.covariance)
        return (points @ weights + bias).argmax(axis=1)

    def distances(self) -> np.ndarray:
        """(K, K) between the means, in standard deviations."""
        gaps = self.means[:, None] - self.means
        return np.sqrt(np.einsum("ijf,fg,ijg->ij", gaps, np.linalg.inv(self.covariance), gaps))


def discriminant(means: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights and biases that give log likelihoods, up to a constant, under equal priors."""
    weights = np.linalg.solve(covariance, means.T)
    return weights, -0.5 * (means * weights.T).sum(axis=1)


def cluster(points: np.ndarray, pairs: np.ndarray, count: int | None, seed: int) -> Clustering:
    """Group (N, F) points into ``count`` clusters, or else into the number that they suggest.

    Args:
        pairs: (2, M) the points that are neighbours on the wall.
    """
    # A truck or a survey target lies so far from all rock that it would take a unit for itself.
    points = np.asfortranarray(points.clip(*np.quantile(points, [_RARE, 1 - _RARE], axis=0)), float)
    top = min(max(MAX_SUGGESTED, count or 0) + 4, len(points))
    rng = np.random.default_rng(seed)
    ladders = [
        _cheapest([_ladder(points, pairs, top, rng) for _ in range(STARTS)]) for _ in range(SEEDS)
    ]
    best = _cheapest(ladders)
    gains = {size: best[size - 1][0] - best[size][0] for size in sorted(best) if size > 1}
    suggested = _suggest(gains)
    count = min(count or suggested, max(best))  # a blank wall has fewer distinct blocks

    groups = best[count][1]
    groups = np.argsort(np.argsort(-np.bincount(groups), kind="stable"))[groups]
    rivals = [ladder[count][1] for ladder in ladders if count in ladder]
    rivals = [rival for rival in rivals if rival is not best[count][1]] or rivals
    shared, overlap = zip(*(_compare(groups, rival, count) for rival in rivals), strict=True)
    return Clustering(groups, gains, suggested, float(np.mean(shared)), np.mean(overlap, axis=0))


Ladder = dict[int, tuple[float, np.ndarray]]  # for each number of clusters: cost, groups


def _ladder(points: np.ndarray, pairs: np.ndarray, top: int, rng: np.random.Generator) -> Ladder:
    from sklearn.cluster import KMeans

    sample = points[rng.choice(len(points), min(len(points), 5000), replace=False)]
    with warnings.catch_warnings(action="ignore"):
        groups = KMeans(top, random_state=rng.integers(2**31)).fit(sample).predict(points)
    ladder = {}
    while True:
        groups, mixture = _settle(points, np.unique(groups, return_inverse=True)[1])
        size = len(mixture.sizes)
        touching = count_pairs(groups[pairs[0]], groups[pairs[1]], (size, size))
        touching = (touching + touching.T) * (1 - np.eye(size))
        contact, ribbons = _CONTACT_COST * touching / len(points), _ribbons(mixture, touching)
        cost = np.linalg.slogdet(mixture.covariance)[1] / 2 + contact.sum() / 2 + ribbons.sum()
        ladder[size] = float(cost), groups.astype(np.uint8)
        if size == 1:
            return ladder
        kept, gone = divmod(int((_loosening(mixture) - contact - ribbons).argmin()), size)
        groups = np.where(groups == gone, kept, groups)


def _settle(points: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, Mixture]:
    """Move points to their nearest cluster a few times, as long as none is emptied."""
    mixture = Mixture(points, groups)
    for _ in range(5):
        moved = mixture.nearest(points)
        if not np.bincount(moved, minlength=len(mixture.sizes)).all() or (moved == groups).all():
            break
        groups, mixture = moved, Mixture(points, moved)
    return groups, mixture


def _loosening(mixture: Mixture) -> np.ndarray:
    """(K, K): how much half the log determinant of the covariance grows if two clusters merge."""
    share = mixture.sizes / mixture.sizes.sum()
    growth = (
        np.log1p(mixture.distances() ** 2 * np.outer(share, share) / np.add.outer(share, share)) / 2
    )
    np.fill_diagonal(growth, np.inf)
    return growth


def _ribbons(mixture: Mixture, touching: np.ndarray) -> np.ndarray:
    """(K,) a cost for each cluster that is only the blur along a contact, and not a bed.

    Such a cluster is thin, and lies between its two main neighbours in look as it does in place.
    """
    if len(touching) < 3:
        return np.zeros(len(touching))
    own, apart = np.arange(len(touching)), mixture.distances()
    first, second = np.argsort(-touching, axis=1)[:, :2].T
    thin = touching[own, second] * _RIBBON_WIDTH > mixture.sizes
    between = apart[own, first] + apart[own, second] < _DETOUR * apart[first, second]
    return _RIBBON_COST * (thin & between)


def _cheapest(ladders: list[Ladder]) -> Ladder:
    return {
        size: min((ladder[size] for ladder in ladders if size in ladder), key=lambda rung: rung[0])
        for size in set().union(*ladders)
    }


def _suggest(gains: dict[int, float]) -> int:
    """The number of clusters past which one more no longer pays."""
    offered = [gain for size, gain in gains.items() if size <= MAX_SUGGESTED]
    price = max(_MIN_GAIN, _MIN_GAIN_SHARE * max(offered, default=0))
    profit = np.cumsum([0, *(gain - price for gain in offered)])
    return int(profit.argmax()) + 1


def _compare(groups: np.ndarray, rival: np.ndarray, count: int) -> tuple[float, np.ndarray]:
    counts = count_pairs(rival, groups, (count, count))
    match = best_match(counts)
    both = counts[match, np.arange(count)]
    return both.sum() / len(groups), both / (counts.sum(axis=0) + counts.sum(axis=1)[match] - both)

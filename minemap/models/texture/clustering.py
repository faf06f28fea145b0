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
_ABRUPT = 4  # times the usual squared change between neighbours
_CONTACT_REACH = 6  # in blocks: how far to each side a contact shows in the features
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
    points = points.clip(*np.quantile(points, [_RARE, 1 - _RARE], axis=0)).astype(float)
    calm, top = _calm(points, pairs), max(MAX_SUGGESTED, count or 0) + 4
    rng = np.random.default_rng(seed)
    ladders = [
        _cheapest([_ladder(points, calm, pairs, top, rng) for _ in range(STARTS)])
        for _ in range(SEEDS)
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


def _calm(points: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """(N,) the blocks that resemble their neighbours about as much as is usual.

    The others lie on contacts. If they were fitted on, each contact could become a thin unit.
    """
    steps = np.tile(np.square(points[pairs[0]] - points[pairs[1]]).sum(axis=1), 2)
    counts = np.bincount(pairs.ravel(), minlength=len(points))
    change = np.bincount(pairs.ravel(), steps, len(points)) / np.maximum(counts, 1)
    # A morphological opening: what is usual here, since one unit may be far rougher than the rest.
    usual = change.copy()
    for extreme in (np.minimum,) * _CONTACT_REACH + (np.maximum,) * _CONTACT_REACH:
        extreme.at(usual, pairs.ravel(), usual[pairs[::-1].ravel()])
    return change <= _ABRUPT * np.maximum(usual, np.median(change))


def _ladder(
    points: np.ndarray, calm: np.ndarray, pairs: np.ndarray, top: int, rng: np.random.Generator
) -> Ladder:
    from sklearn.cluster import KMeans

    fitted = np.asfortranarray(points[calm])
    sample = fitted[rng.choice(len(fitted), min(len(fitted), 5000), replace=False)]
    with warnings.catch_warnings(action="ignore"):
        kmeans = KMeans(min(top, len(sample)), random_state=rng.integers(2**31))
        groups = kmeans.fit(sample).predict(fitted)
    ladder = {}
    while True:
        groups, mixture = _settle(fitted, np.unique(groups, return_inverse=True)[1])
        size, every = len(mixture.sizes), np.empty(len(points), np.uint8)
        every[calm], every[~calm] = groups, mixture.nearest(points[~calm])
        touching = count_pairs(every[pairs[0]], every[pairs[1]], (size, size))
        contact = _CONTACT_COST * (touching + touching.T) * (1 - np.eye(size)) / len(points)
        cost = np.linalg.slogdet(mixture.covariance)[1] / 2 + contact.sum() / 2
        ladder[size] = float(cost), every
        if size == 1:
            return ladder
        kept, gone = divmod(int((_loosening(mixture) - contact).argmin()), size)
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

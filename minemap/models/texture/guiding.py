"""Spreading a few labelled patches over the whole wall."""

from collections.abc import Sequence

import numpy as np

from minemap.geometry.windows import cover
from minemap.io.labels import Labels
from minemap.models.texture.clustering import Mixture
from minemap.models.texture.head import fit_discriminant
from minemap.models.texture.survey import Survey

UNLABELLED = -1

_ROUNDS = 6
_ANCHOR = 0.5  # the labelled blocks' weight in a unit's mean, so that it can't drift off them
_LOOKS = 3  # a unit can have this many appearances, such as fresh, dusty and wet
_APART = 5.0  # standard deviations between two of them


def labelled_blocks(survey: Survey, guides: Sequence[Labels]) -> np.ndarray:
    """(N,) the class of each block that is mostly labelled, else `UNLABELLED`.

    A class drawn too small to fill half a block takes the blocks that hold most of it.
    """
    count = len(guides[0].classes)
    shares = []
    for (_, valid, size), labels in zip(survey.scenes, guides, strict=True):
        pixels = np.zeros((*valid.shape, count), np.float32)
        for window in cover(labels.grid.shape):
            numbers = labels.read(window)
            rows, cols = np.nonzero(numbers)
            block_rows = ((rows + window.row) / size[0]).astype(int)
            block_cols = ((cols + window.col) / size[1]).astype(int)
            place = block_rows, block_cols, numbers[rows, cols] - 1
            flat = np.ravel_multi_index(place, pixels.shape, mode="clip")
            np.add.at(pixels.reshape(-1), flat, np.float32(1))
        shares.append(pixels[valid] / size.prod())
    share = np.concatenate(shares)
    enough = (share > 0) & (share >= share.max(axis=0) / 2)
    return np.where(enough.any(axis=1), (share * enough).argmax(axis=1), UNLABELLED)


def spread(survey: Survey, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give every block a group, starting from those with a class.

    Returns:
        (N,) groups, and each group's class. A class with several looks has a group for each.
    """
    known = classes != UNLABELLED
    # The geologist may tell apart what the wall's own slowest directions don't.
    weights, _, within = fit_discriminant(survey, classes)
    directions = np.column_stack([survey.axes, weights - weights.mean(axis=1, keepdims=True)])
    variance = np.einsum("da,de,ea->a", directions, within, directions)
    directions[:, survey.axes.shape[1] :] /= np.sqrt(variance[survey.axes.shape[1] :] + 1e-12)
    points = survey.project(directions).astype(float)

    seeds, owners = _looks(points[known], classes[known])
    anchor = Mixture(points[known], seeds)
    mixture = anchor
    for _ in range(_ROUNDS):
        groups = mixture.nearest(points)
        groups[known] = seeds
        mixture = Mixture(points, groups)
        mixture.means += _ANCHOR * (anchor.means - mixture.means)
    return groups, owners


def _looks(points: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split each class where its blocks fall into clearly separate groups."""
    from sklearn.cluster import KMeans

    groups = np.zeros_like(classes)
    owners: list[int] = []
    for number in np.unique(classes):
        own = points[classes == number]
        split = np.zeros(len(own), int)
        for count in range(2, min(_LOOKS, len(np.unique(own, axis=0)) // 4) + 1):
            trial = KMeans(count, n_init=3, random_state=0).fit_predict(own)
            mixture = Mixture(own, trial)
            gaps = mixture.distances()[np.triu_indices(count, 1)]
            if gaps.min() > _APART and mixture.sizes.min() >= 4:
                split = trial
        groups[classes == number] = len(owners) + split
        owners += [number] * (split.max() + 1)
    return groups, np.array(owners)

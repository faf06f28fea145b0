"""The fitted classifier: from cells' features to each unit's share of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from minemap.geometry.fill import smooth
from minemap.geometry.windows import Shape
from minemap.models.texture.clustering import Mixture, discriminant
from minemap.models.texture.features import Cells
from minemap.models.texture.survey import BLOCK, Scatter, Survey

_CONTEXT = 2.0  # in cells
_COUPLING, _ROUNDS = 10.0, 6
_DOUBT = 0.01  # no single cell can overrule its neighbours by more than these odds


def fit_discriminant(survey: Survey, groups: np.ndarray) -> tuple[np.ndarray, ...]:
    """Weights, biases and shared covariance that tell cells apart by group. -1 is no group."""
    count, size = groups.max() + 1, len(survey.centre)
    sums, scatter = np.zeros((count, size)), Scatter(size)
    for numbers, features in survey.chunks():
        used = groups[numbers] >= 0
        scatter.add(features[used])
        sums += np.eye(count, dtype=np.float32)[groups[numbers][used]].T @ features[used]
    means = sums / np.maximum(np.bincount(groups[groups >= 0]), 1)[:, None]
    within = scatter.mean - sums.T @ means / scatter.count + survey.noise
    return *discriminant(means, within), within


@dataclass(frozen=True)
class Head:
    """A linear discriminant over G groups, each of which is a look of one unit.

    Attributes:
        weights: (D, G + F): with ``bias``, each group's log odds, then F whitened factors.
        owners: (G,) the unit of each group.
        means: (G, F) where each group lies among the factors.
        reach: (G,) the squared distance from there within which nearly all its rock lies.
        trust: (units,) how far each unit can be relied on at best.
    """

    weights: np.ndarray
    bias: np.ndarray
    owners: np.ndarray
    means: np.ndarray
    reach: np.ndarray
    trust: np.ndarray

    @classmethod
    def fit(cls, survey: Survey, groups: np.ndarray, owners: np.ndarray, trust: np.ndarray) -> Self:
        # Blocks on a contact hold some of both units, and would pull their means together.
        pairs = survey.neighbours()
        core = np.ones(len(groups), bool)
        core[pairs[:, owners[groups[pairs[0]]] != owners[groups[pairs[1]]]]] = False
        core |= (np.bincount(groups, core) < np.bincount(groups) / 4)[groups]
        weights, bias, _ = fit_discriminant(survey, np.where(core, groups, -1))

        factors = survey.project(survey.axes).astype(float)
        mixture = Mixture(factors[core], groups[core])
        whiten = np.linalg.cholesky(np.linalg.inv(mixture.covariance))
        distances = np.square((factors - mixture.means[groups]) @ whiten).sum(axis=1)
        reach = [np.quantile(distances[groups == group], 0.95) for group in range(len(owners))]
        weights = np.column_stack([weights, survey.axes @ whiten])
        bias = np.pad(bias, (0, len(whiten))) - survey.centre @ weights
        parts = weights, bias, mixture.means @ whiten, np.maximum(reach, 1), trust
        weights, bias, means, radii, trust = (part.astype(np.float32) for part in parts)
        return cls(weights, bias, owners, means, radii, trust)

    def shares(self, windows: Iterable[Cells], shape: Shape) -> np.ndarray:
        """(rows, columns, units) for a whole grid of cells."""
        count = len(self.owners)
        votes = np.zeros((*shape, count), np.float32)
        factors = np.zeros((*shape, self.means.shape[1]), np.float32)
        weight = np.zeros(shape, np.float32)
        for place, features, valid in windows:
            outputs = features @ self.weights + self.bias
            votes[place.slices] = softmax(outputs[..., :count], axis=2)
            factors[place.slices], weight[place.slices] = outputs[..., count:], valid

        to_units = np.eye(len(self.trust), dtype=np.float32)[self.owners]
        support = smooth(votes, weight, _CONTEXT)
        settled = _mean_field(votes @ to_units, weight)
        winner = settled.argmax(axis=2)
        look = np.where(self.owners == winner[..., None], support, -1).argmax(axis=2)
        # Rock unlike any that was fitted is still given a unit, but little confidence.
        distance = np.square(smooth(factors, weight, BLOCK) - self.means[look]).sum(axis=2)
        familiar = self.reach[look] / np.maximum(distance, self.reach[look])
        backing = np.take_along_axis(support @ to_units, winner[..., None], axis=2)[..., 0]
        return settled * (np.sqrt(backing) * familiar * self.trust[winner])[..., None]


def _mean_field(votes: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Let neighbours outvote stray cells, which keeps contacts sharper than blurring does."""
    evidence = np.log(votes + np.float32(_DOUBT))
    for _ in range(_ROUNDS + 1):
        votes = softmax(evidence + _COUPLING * smooth(votes, weight, _CONTEXT), axis=2)
    return smooth(votes, weight, 0.6)

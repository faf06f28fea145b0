"""Compose test walls from photos of rock, so that the truth is known by construction.

Each unit is quilted from one photo, and every wall has cast shadows and an exposure drift. The
kinds: units in their own colours; all turned the same grey; deep shadow over a quarter of the wall;
the smallest unit a sixteenth of the largest; boulders larger than a tile; one rock, stained.
"""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

KINDS = ("colour", "grey", "shadow", "uneven", "coarse", "stained")
OVERLAP = 32
# Blue, green and red gains: fresh, rusty, chloritic, hematitic and ochre rock.
STAINS = np.array(
    [[1, 1, 1], [0.7, 0.92, 1.15], [0.92, 1.04, 0.92], [0.9, 0.85, 1.1], [0.8, 1.1, 1.2]]
)


@dataclass(frozen=True)
class Wall:
    image: np.ndarray
    labels: np.ndarray


def photos(data: Path) -> list[Path]:
    """The rock photos of the data folder."""
    particles = data / "particles"
    return sorted([*(particles / "gravel/images").iterdir(), *(particles / "muckpiles").iterdir()])


def compose(sources: list[Path], kind: str, seed: int, shape=(1280, 3072)) -> Wall:
    """One wall of 3 to 5 units, coded from 1, with 0 above its ragged crest."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    count = int(rng.integers(3, 6))
    shares = np.geomspace(1, 0.06, count) if kind == "uneven" else rng.uniform(0.6, 1, count)
    labels = _layout(shares / shares.sum(), shape, rng)
    image = np.zeros((*shape, 3), np.float32)
    chosen = rng.choice(len(sources), count, replace=False)
    for code, index in enumerate(chosen, 1):
        source = sources[chosen[0] if kind == "stained" else index]
        rock = _quilt(source, shape, 2 if kind == "coarse" else 1, rng)
        if kind == "stained":
            rock *= STAINS[code - 1]
        if kind == "grey":
            grey = rock.mean(2, keepdims=True)
            rock = (grey + 0.15 * (rock - grey)) * (125 / grey.mean())
        image[labels == code] = rock[labels == code]
    image *= _light(shape, rng, *((0.25, 0.3) if kind == "shadow" else (0.1, 0.55)))
    crest = 40 + 25 * _field(shape, 400, rng)[0]
    labels[np.arange(shape[0])[:, None] < crest] = 0
    image[labels == 0] = 0
    jpeg = cv2.imencode(".jpg", image.clip(0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 88])
    return Wall(cv2.imdecode(jpeg[1], cv2.IMREAD_COLOR_RGB), labels)


def _field(shape, size, rng):
    coarse = rng.standard_normal((shape[0] // size + 2, shape[1] // size + 2), np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def _layout(shares, shape, rng):
    if rng.random() < 0.5:  # dipping beds
        rows, cols = np.indices(shape, np.float32)
        depth = cols + rng.uniform(-1.5, 1.5) * rows + 110 * _field(shape, 450, rng)
        edges = np.quantile(depth[::8, ::8], np.cumsum(rng.permutation(shares))[:-1])
        return (np.digitize(depth, edges) + 1).astype(np.uint8)
    fields = np.stack([_field(shape, 800, rng) + 0.12 * _field(shape, 250, rng) for _ in shares])
    bias = np.zeros((len(shares), 1, 1), np.float32)
    for _ in range(200):  # raise or lower each unit until it has its share
        winner = (fields[:, ::16, ::16] + bias).argmax(0)
        bias[:, 0, 0] += shares - np.bincount(winner.ravel(), minlength=len(shares)) / winner.size
    return ((fields + bias).argmax(0) + 1).astype(np.uint8)


def _quilt(path, shape, zoom, rng):
    patch = 224 * zoom
    photo = cv2.imread(str(path))
    scale = zoom * rng.uniform(480, 700) / min(photo.shape[:2])
    photo = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    painted = (photo[..., 2] > 235) & (photo[..., 1] < 30)  # scale balls
    painted[:, int(0.85 * photo.shape[1]) :] = True  # where scale cards lie
    ramp = np.minimum(np.minimum(np.arange(patch), np.arange(patch)[::-1]) + 1, OVERLAP) / OVERLAP
    weight = (np.outer(ramp, ramp) ** 4)[..., None].astype(np.float32)
    total = np.zeros((shape[0] + patch, shape[1] + patch, 3), np.float32)
    weights = np.zeros_like(total[..., :1])
    for top in range(0, shape[0], patch - OVERLAP):
        for left in range(0, shape[1], patch - OVERLAP):
            while True:
                row, col = (rng.integers(side - patch) for side in painted.shape)
                crop = np.s_[row : row + patch, col : col + patch]
                if painted[crop].sum() < 50:
                    break
            place = np.s_[top : top + patch, left : left + patch]
            total[place] += photo[crop][:, :: rng.choice([-1, 1])] * weight
            weights[place] += weight
    inside = np.s_[: shape[0], : shape[1]]
    return total[inside] / weights[inside]


def _light(shape, rng, share, depth):
    """An exposure drift across the wall, and bluish shadows over a share of it (BGR)."""
    field = _field(shape, 260, rng)
    shade = (field > np.quantile(field[::8, ::8], 1 - share)).astype(np.float32)
    shade = cv2.GaussianBlur(shade, (0, 0), rng.uniform(2, 10))[..., None]
    drift = np.linspace(*rng.permutation([0.8, 1.2]), shape[1])[None, :, None]
    return (drift * (1 - shade * (1 - depth * np.array([1.12, 1.0, 0.92])))).astype(np.float32)

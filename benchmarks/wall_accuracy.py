"""Pixel accuracy of `wall` and `wall_guided`, with their defaults and the true number of units."""

import tempfile
from pathlib import Path

import numpy as np
from common import composed, heading, metrics, parser, row
from compose import KINDS, compose, photos

import minemap
from minemap.demo.patches import draw_patches
from minemap.geometry.grid import Grid
from minemap.io.gdal import gdal_settings, grid_of, open_dataset
from minemap.io.maps import write_classes, write_image
from minemap.io.polygons import write_units
from minemap.units import Unit

SEEDS = (0, 1, 2)
FRESH_SEEDS = (100, 101, 102, 103)  # the defaults were chosen on walls of seeds 0 to 5


def label_free(data, _):
    heading("wall", *(f"seed {seed}" for seed in SEEDS), "suggested units", "confidence AUC")
    for name, clusters in (("simple", 4), ("complex", 3)):
        runs = [metrics("wall", *composed(data, name), clusters=clusters, seed=s) for s in SEEDS]
        suggested = ", ".join(str(run["suggested_clusters"]) for run in runs)
        auc = min(run["confidence_auc"] for run in runs)
        row(name, *(run["accuracy"] for run in runs), suggested, auc)


def outex(data, _):
    folder = data / "walls/outex"
    scores = [
        metrics("wall", image, folder / "gt.png", tile=16, clusters=5)["accuracy"]
        for image in sorted(folder.glob("0*.png"))
    ]
    heading("mosaics", "mean", "worst")
    for name, part in (("all", scores), ("first ten", scores[:10]), ("last ten", scores[10:])):
        row(name, float(np.mean(part)), min(part))


def guided(data, scratch):
    heading("wall", *(f"polygons of seed {seed}" for seed in SEEDS))
    for name in ("simple", "complex"):
        image, labels = composed(data, name)
        truth, scores = open_dataset(labels), []
        for seed in SEEDS:
            squares, codes = draw_patches(truth.read(1), seed)
            patches = scratch / f"{name}{seed}.gpkg"
            write_units(patches, grid_of(truth), squares, [Unit(code, str(code)) for code in codes])
            scores.append(metrics("wall_guided", image, patches, val_labels=labels)["accuracy"])
        row(name, *scores)


def fresh_walls(data, scratch):
    heading("kind", "mean", "worst", "number suggested rightly", "worst confidence AUC")
    for kind in KINDS:
        runs = []
        for seed in FRESH_SEEDS:
            wall = compose(photos(data), kind, seed)
            paths = _save(wall.image, wall.labels, scratch)
            runs.append(metrics("wall", *paths, clusters=len(np.unique(wall.labels)) - 1))
        scores = [run["accuracy"] for run in runs]
        right = sum(run["suggested_clusters"] == run["clusters"] for run in runs)
        auc = min(run["confidence_auc"] for run in runs)
        row(kind, float(np.mean(scores)), min(scores), f"{right} of {len(runs)}", auc)


def next_month(data, scratch):
    """Fit on the left half of a wall, and map the right half as another flight might show it."""
    import cv2

    changes = {
        "none": lambda image: image,
        "half the exposure": lambda image: image * 0.5,
        "warmer by 8%": lambda image: image * [1.08, 1, 0.92],
        "blurred by 1 px": lambda image: cv2.GaussianBlur(image, (0, 0), 1),
    }
    image, truth = (open_dataset(path).read() for path in composed(data, "complex"))
    images, truths = np.hsplit(image.transpose(1, 2, 0), 2), np.hsplit(truth[0], 2)
    paths = _save(images[0], truths[0], scratch)
    model = minemap.train("wall", paths[0], clusters=3, out=scratch / "first").model
    heading("change", "accuracy")
    for name, change in changes.items():
        paths = _save(change(images[1].copy()).clip(0, 255).astype(np.uint8), truths[1], scratch)
        row(name, minemap.evaluate(model, *paths, out=scratch / name).metrics["accuracy"])


def _save(image, labels, folder):
    paths, grid = (folder / "wall.tif", folder / "labels.tif"), Grid(labels.shape)
    write_image(paths[0], grid, image, labels > 0)
    write_classes(paths[1], grid, labels, [Unit(n, str(n)) for n in range(1, labels.max() + 1)])
    return paths


PARTS = {part.__name__: part for part in (label_free, outex, guided, fresh_walls, next_month)}

if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", default=PARTS, choices=PARTS)
    arguments = options.parse_args()
    for part in arguments.parts:
        print(f"\n{part}\n")
        with tempfile.TemporaryDirectory() as scratch, gdal_settings():
            PARTS[part](arguments.data, Path(scratch))

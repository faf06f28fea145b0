"""The wall paper's methods, against its own figures and independent implementations."""

import copy
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from affine import Affine
from helpers import band, noise, opened, save
from omegaconf import OmegaConf
from scipy.stats import multivariate_normal
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import minemap
from minemap.config.compose import compose
from minemap.datamodules.scene import Imagery, Patch
from minemap.datamodules.tiles import TileDataModule
from minemap.datamodules.tiling import random_crops, whole_tiles
from minemap.models.autoencoder.module import Autoencoder
from minemap.models.autoencoder.network import Block, Encoder

TILES = (64, 96, 128, 192, 256)


@pytest.mark.parametrize(
    ("architecture", "counts"),
    [
        ("mt", [1_659_123, 2_980_083, 4_829_427, 10_113_267, 17_510_643]),
        ("py", [2_050_275, 3_371_235, 5_220_579, 10_504_419, 17_901_795]),
    ],
)
def test_parameter_counts(architecture, counts):
    modules = (Autoencoder(architecture, 3, tile) for tile in TILES)
    assert [sum(p.numel() for p in module.parameters()) for module in modules] == counts


@pytest.mark.parametrize(
    ("site", "shape", "whole", "augmented"),
    [
        ("toppit", (3907, 11273), [10736, 4680, 2640, 1160, 660], [2610, 2400]),
        ("pickpit", (3371, 12118), [9828, 4410, 2444, 1071, 611], [2559, 2347]),
    ],
)
def test_tile_counts(site, shape, whole, augmented):
    blank = SimpleNamespace(shape=shape, read=lambda w: Patch(*[np.ones(w.shape, bool)] * 2))
    for tile, expected, total in zip(TILES, whole, whole[:3] + augmented, strict=True):
        crops = compose("train", [f"experiment={site}_mt", f"tile={tile}"]).data.crops
        extra = random_crops(blank, tile, crops, np.random.default_rng(0))
        assert sum(1 for _ in whole_tiles(blank, tile)) == expected
        assert expected + sum(1 for _ in extra) == total


@pytest.mark.parametrize(
    ("experiment", "epochs"),
    [
        ("toppit_mt", [100, 125, 150, 225, 350]),
        ("toppit_py", [100, 150, 100, 150, 250]),
        ("pickpit_mt", [150, 225, 250, 400, 475]),
        ("pickpit_py", [150, 150, 150, 200, 250]),
    ],
)
def test_table_6_applies_to_real_input_only(experiment, epochs):
    for tile, batch, expected in zip(TILES, (256, 128, 64, 32, 16), epochs, strict=True):
        config = compose("train", [f"experiment={experiment}", f"tile={tile}", "input=a.tif"])
        assert (config.data.batch_size, config.trainer.max_epochs) == (batch, expected)
        OmegaConf.update(config, "input", None)
        assert config.trainer.max_epochs <= 12


def test_picking_another_model_brings_its_schedule():
    config = compose("train", ["experiment=toppit_mt", "model=py", "input=a.tif"])
    assert (config.model.architecture, config.trainer.max_epochs) == ("py", 100)


@pytest.mark.parametrize(
    ("inputs", "outputs", "options"),
    [(3, 16, {}), (1, 16, {}), (32, 32, {}), (16, 32, {"stride": 2}), (64, 32, {"up": True})],
)
def test_the_fused_step_equals_pytorchs_in_double_precision(inputs, outputs, options):
    torch.manual_seed(0)
    block = Block(inputs, outputs, **options)
    torch.nn.init.normal_(block.norm.weight)
    torch.nn.init.normal_(block.norm.bias)
    reference = copy.deepcopy(block).double()
    x = torch.randn(3, inputs, 10, 14, requires_grad=True)
    exact = x.detach().double().requires_grad_()

    ours, theirs = block(x), reference.norm(reference.conv(exact)).relu()
    push = torch.randn_like(ours)
    ours.backward(push)
    theirs.backward(push.double())
    pairs = [(ours, theirs), (x.grad, exact.grad)]
    pairs += zip(block.buffers(), reference.buffers(), strict=True)
    pairs += [
        (a.grad, b.grad) for a, b in zip(block.parameters(), reference.parameters(), strict=True)
    ]
    for found, expected in pairs:
        torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4, check_dtype=False)


def test_the_folded_encoder_gives_the_same_embeddings():
    encoder, x = Encoder(3), torch.rand(4, 3, 32, 32)
    encoder(x)  # moves the running statistics off their defaults
    with torch.no_grad():
        torch.testing.assert_close(encoder.folded()(x), encoder.eval()(x), rtol=1e-3, atol=1e-4)


def test_invalid_pixels_stay_out_of_the_statistics_and_the_loss():
    pixels, valid = noise((64, 96)), np.ones((64, 96), bool)
    pixels[:10], valid[:10] = 255, False
    raster = opened(save("a.tif", pixels, valid))
    data = TileDataModule([Imagery.of([raster]).view(raster)], 32)
    mean, std = data.band_statistics()
    assert mean == pytest.approx(pixels[valid].mean(axis=0) / 255, abs=1e-4)
    assert std == pytest.approx(pixels[valid].std(axis=0) / 255, abs=1e-4)

    module, (tiles, inside) = Autoencoder("mt", 3, 32).eval(), next(iter(data.train_dataloader()))
    module.log = lambda *args, **options: None
    expected = (module(tiles) - tiles).square().masked_select(inside).mean()
    assert not inside.all()
    torch.testing.assert_close(module.training_step((tiles, inside), 0), expected)


def test_raw_kmeans_is_scikit_learns_and_the_map_covers_the_remainder(wall):
    image = wall.image[60:, :900]
    out = minemap.train("wall_kmeans", save("a.tif", image), tile=32, clusters=3).out
    tiles = [
        image[r : r + 32, c : c + 32].ravel() for r in range(0, 409, 32) for c in range(0, 869, 32)
    ]
    expected = KMeans(3, random_state=1).fit_predict(np.array(tiles, float))
    mapped = band(out / "map.tif")
    assert adjusted_rand_score(expected, mapped[:416:32, :896:32].ravel()) == 1
    assert mapped.shape == image.shape[:2]
    assert mapped.all()


def test_iso_cluster_is_maximum_likelihood_on_migrating_means(wall):
    image = wall.image[60:]
    result = minemap.train("wall_isocluster", save("a.tif", image), clusters=3)
    sample = image[::10, ::10].reshape(-1, 3).astype(float)
    means = sample.min(0) + np.ptp(sample, axis=0) * np.array([[1], [3], [5]]) / 6
    for _ in range(21):
        nearest = np.linalg.norm(sample[:, None] - means, axis=2).argmin(axis=1)
        means = np.array([sample[nearest == k].mean(axis=0) for k in range(3)])
    classes = [multivariate_normal(means[k], np.cov(sample[nearest == k].T)) for k in range(3)]
    expected = np.argmax([gaussian.logpdf(image) for gaussian in classes], axis=0) + 1
    assert (band(result.out / "map.tif") == expected).mean() > 0.995


def test_iso_cluster_drops_classes_under_twenty_samples():
    image = noise((200, 200)) // 8 + 40
    image[90:120, 90:120] = 250  # nine samples
    assert (
        minemap.train("wall_isocluster", save("a.tif", image), clusters=2).metrics["clusters"] == 1
    )


def test_an_autoencoder_learns_and_separates_plain_colours():
    truth = np.repeat([[1, 2]], 96, axis=1).repeat(64, axis=0).astype(np.uint8)
    image = (
        np.array([[0, 0, 0], [170, 60, 40], [50, 90, 160]], np.uint8)[truth]
        + noise(truth.shape) // 9
    )
    paths = save("a.tif", image, transform=Affine.scale(0.1)), save("b.tif", truth)
    schedule = {"trainer": {"max_epochs": 15}, "data": {"batch_size": 16}}
    metrics = minemap.train("toppit_mt", *paths, tile=16, **schedule).metrics
    assert metrics["clusters"] == 2  # from the labels, as in the paper
    assert metrics["tile_accuracy"] == 1
    assert metrics["train_loss"] < 0.5

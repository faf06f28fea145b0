import numpy as np
import pytest
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from pyproj import CRS, Geod, Transformer
from scipy import ndimage

from minemap.geometry.fill import mirror_into_gaps, smooth
from minemap.geometry.grid import Grid, apply
from minemap.geometry.splits import hold_out
from minemap.geometry.windows import cells_in, cover, thin

shapes = st.tuples(st.integers(1, 2300), st.integers(1, 2300))


@given(shapes, st.integers(1, 1500))
def test_windows_hold_each_pixel_once_and_start_on_a_multiple(shape, multiple):
    seen = np.zeros(shape, np.uint8)
    for window in cover(shape, multiple):
        assert window.row % multiple == window.col % multiple == 0
        assert window.clipped(shape) == window
        seen[window.slices] += 1
    assert (seen == 1).all()


@given(shapes, st.integers(1, 30), st.integers(1, 300))
def test_thinned_windows_join_into_the_thinned_image(shape, step, multiple):
    image = np.add.outer(np.arange(shape[0]) * 7, np.arange(shape[1])).astype(np.int16)
    joined = np.zeros(cells_in(shape, step), np.int16)
    for window in cover(shape, multiple):
        joined[window.in_cells(step).slices] = thin(image[window.slices], window, step)
    assert (joined == image[::step, ::step]).all()


@pytest.mark.parametrize(
    ("code", "pixel"),
    [(32611, (0.5, 0.5)), (4326, (4e-6, 7e-6)), (3857, (0.6, 0.6)), (3421, (2.0, 1.0))],
    ids=["utm", "degrees", "web mercator", "feet"],
)
@pytest.mark.parametrize("turn", [0, 30])
def test_areas_are_true_square_metres(code, pixel, turn):
    origin = Transformer.from_crs(4326, code, always_xy=True).transform(-115.6, 40)
    transform = Affine.translation(*origin) @ Affine.rotation(turn) @ Affine.scale(*pixel)
    grid, box = Grid((400, 600), transform, CRS(code)), shapely.box(50, 80, 450, 380)
    corners = apply(transform, shapely.get_coordinates(box))
    degrees = Transformer.from_crs(code, 4326, always_xy=True).transform(*corners.T)
    expected = abs(Geod(ellps="WGS84").polygon_area_perimeter(*degrees)[0])
    assert grid.areas_m2(np.array([box]))[0] == pytest.approx(expected, rel=1e-4)


def test_grids_off_the_earth_use_their_own_units():
    feet = CRS('LOCAL_CS["mine",UNIT["foot",0.3048]]')
    assert Grid((9, 9), Affine.scale(2, -2), feet).pixel_size_m == pytest.approx((0.6096, 0.6096))
    assert Grid((9, 9), Affine.scale(2, -3)).pixel_size_m == (3, 2)
    assert Grid((9, 9), Affine.scale(2, -3), None, 0.01).pixel_size_m == (0.01, 0.01)
    assert Grid((9, 9)).pixel_size_m is None


@given(st.integers(0, 1000))
def test_gaps_are_filled_from_valid_pixels_alone(seed):
    rng = np.random.default_rng(seed)
    valid = rng.random((20, 30)) < rng.uniform(0.05, 0.9)
    pixels = np.where(valid, rng.random(valid.shape), -1)[..., None]
    before = pixels.copy()
    mirror_into_gaps(pixels, valid)
    assert (pixels[valid] == before[valid]).all()
    assert np.isin(pixels, before[valid]).all()


def test_smoothing_ignores_what_has_no_weight():
    weight = np.random.default_rng(0).random((20, 30)) < 0.5
    assert smooth(np.where(weight, 2.0, 99)[..., None], weight, 2) == pytest.approx(2)


@given(st.integers(0, 1000))
def test_hold_out_keeps_patches_whole_and_leaves_each_class_some(seed):
    classes = np.zeros((60, 90), np.uint8)
    for index in range(7):  # three patches each of classes 1 and 2, and one of class 3
        classes[5 + 7 * index : 9 + 7 * index, 10 * index : 10 * index + 6] = index // 3 + 1
    held = hold_out(classes, 10, seed)
    patches, count = ndimage.label(classes)
    shares = ndimage.mean(held, patches, range(1, count + 1))
    assert set(shares) == {0, 1}
    assert [shares[:3].sum(), shares[3:6].sum(), shares[6]] == [1, 1, 0]


def test_hold_out_cuts_a_full_map_into_blocks():
    held = hold_out(np.ones((60, 90), np.uint8), 10, 0)
    assert held.mean() == pytest.approx(1 / 3)
    assert (held == held[::10, ::10].repeat(10, 0).repeat(10, 1)).all()

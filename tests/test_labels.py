from pathlib import Path

import numpy as np
import pytest
import shapely
from affine import Affine
from geopandas import GeoSeries
from helpers import UTM, save, save_polygons, whole
from pyproj import CRS
from rasterio.warp import calculate_default_transform, reproject

from minemap.errors import InputError
from minemap.geometry.grid import Grid, apply
from minemap.io.labels import LabelOptions, pool_classes, read_labels
from minemap.units import Unit

GRID = Grid((60, 90), UTM["transform"], CRS(UTM["crs"]))
TRUTH = np.zeros(GRID.shape, np.uint8)
TRUTH[10:30, 10:40], TRUTH[30:50, 50:80] = 1, 2
BOXES = np.array([shapely.box(10, 10, 40, 30), shapely.box(50, 30, 80, 50)])
PLACED = shapely.transform(BOXES, lambda points: apply(GRID.transform, points))


@pytest.mark.parametrize(
    ("values", "names"),
    [
        (np.array([0, 5, 300], np.uint16), ["5", "300"]),
        (np.array([np.nan, 1, 2], np.float32), ["1", "2"]),
        (np.array([0, 0.5, 1.5]), ["0.5", "1.5"]),
        (np.array([[0, 0, 0], [0, 128, 0], [255, 0, 0]], np.uint8), ["#008000", "#ff0000"]),
        (np.array([[0, 0, 0], [1, 1, 1], [2, 2, 2]], np.uint8), ["1", "2"]),
    ],
)
def test_codes_floats_and_colours(values, names):
    labels = read_labels(save("a.tif", values[TRUTH]), GRID)
    assert [unit.name for unit in labels.classes] == names
    assert (whole(labels) == TRUTH).all()


def test_zero_can_be_a_class():
    path = save("a.tif", np.array([255, 0, 1], np.uint8)[TRUTH], nodata=255)
    assert (whole(read_labels(path, GRID, LabelOptions(unlabelled=None))) == TRUTH).all()
    assert read_labels(path, GRID).classes == [Unit(1, "1")]


@pytest.mark.parametrize("nodata", [0, None])
@pytest.mark.parametrize("crs", [UTM["crs"], None])
def test_a_raster_on_another_grid_is_aligned(crs, nodata):
    transform = GRID.transform @ Affine.translation(10, 10) @ Affine.scale(2)
    path = save("a.tif", TRUTH[10:50:2, 10:80:2], transform=transform, crs=crs, nodata=nodata)
    assert (whole(read_labels(path, GRID)) == TRUTH).all()


def test_a_raster_in_another_system_is_reprojected():
    bounds = 500_000, 4_419_970, 500_045, 4_420_000
    transform, width, height = calculate_default_transform(UTM["crs"], 4326, 900, 600, *bounds)
    warped = np.zeros((height, width), np.uint8)
    source = {"src_crs": UTM["crs"], "src_transform": GRID.transform}
    reproject(TRUTH, warped, dst_transform=transform, dst_crs=4326, **source)
    path = save("a.tif", warped, crs=4326, transform=transform)
    assert (whole(read_labels(path, GRID)) == TRUTH).all()


def test_unplaced_labels_of_another_size_are_refused():
    with pytest.raises(InputError, match="45 × 30 pixels and the image is 90 × 60"):
        read_labels(save("a.png", TRUTH[::2, ::2]), GRID)


def test_a_photo_is_not_taken_for_labels():
    values = np.random.default_rng(0).integers(256, size=GRID.shape, dtype=np.uint8)
    with pytest.raises(InputError, match="isn't a map of classes"):
        read_labels(save("a.png", values), GRID)


@pytest.mark.parametrize("name", ["a.gpkg", "a.shp", "a.geojson", "a!;#.gpkg", "a!;#.shp"])
def test_polygons_are_reprojected(name):
    degrees = GeoSeries(PLACED, crs=GRID.crs).to_crs(4326)
    save_polygons(f"b{Path(name).suffix}", degrees, 4326, id=[8, 9], rock=["argile ", "矿"])
    for part in Path().glob("b.*"):
        part.rename(part.with_stem(Path(name).stem))
    labels = read_labels(Path(name), GRID)
    assert labels.classes == [Unit(1, "argile"), Unit(2, "矿")]
    assert (whole(labels) == TRUTH).all()


def test_geojson_that_only_claims_degrees():
    assert (
        whole(read_labels(save_polygons("a.geojson", PLACED, unit=[1, 2]), GRID)) == TRUTH
    ).all()


@pytest.mark.parametrize("sign", [1, -1])
def test_polygons_on_a_plain_image_count_rows_either_way(sign):
    path = save_polygons("a.gpkg", shapely.transform(BOXES, lambda p: p * (1, sign)), unit=[1, 2])
    assert (whole(read_labels(path, Grid(GRID.shape))) == TRUTH).all()


def test_a_code_and_a_name_are_one_classification():
    path = save_polygons("a.gpkg", PLACED, unit=[7, 9], name=["waste", "ore"], area_m2=[1.5, 2.5])
    assert read_labels(path, GRID).classes == [Unit(7, "waste"), Unit(9, "ore")]


@pytest.mark.parametrize("dtype", ["uint8", "int32", "float32"])
def test_ground_beyond_a_label_raster_is_unlabelled(dtype):
    path = save("a.tif", TRUTH[:, :45].astype(dtype), **UTM)
    numbers = whole(read_labels(path, GRID, LabelOptions(unlabelled=None)))
    assert numbers[:, :45].all()
    assert not numbers[:, 45:].any()


def test_letter_case_doesnt_split_a_class_and_ids_arent_classes():
    shapes = [*PLACED, PLACED[0]]
    path = save_polygons("a.gpkg", shapes, name=["A", "B", "C"], kind=["ore", "waste", "Ore"])
    with pytest.raises(InputError, match="class_field"):
        read_labels(path, GRID)
    assert read_labels(path, GRID, LabelOptions("kind")).classes == [
        Unit(1, "ore"),
        Unit(2, "waste"),
    ]


def test_an_ambiguous_attribute_or_layer_is_asked_for():
    path = save_polygons("a.gpkg", PLACED, layer="one", rock=["a", "b"], label=["x", "x"])
    with pytest.raises(InputError, match=r"\['rock', 'label'\].*class_field"):
        read_labels(path, GRID)
    with pytest.raises(InputError, match="Did you mean 'rock'"):
        read_labels(path, GRID, LabelOptions("rocks"))
    save_polygons(path, PLACED[:1], layer="two", rock=["c"])
    with pytest.raises(InputError, match=r"\['one', 'two'\]"):
        read_labels(path, GRID)
    assert len(read_labels(path, GRID, LabelOptions("rock", "one")).classes) == 2


def test_broken_and_unnamed_polygons_are_repaired_or_counted(caplog):
    bow_tie = shapely.Polygon([(0, 0), (40, 40), (40, 0), (0, 40)])
    shapes = [bow_tie, shapely.box(50, 0, 60, 9), shapely.Point(1, 1), None]
    path = save_polygons("a.gpkg", shapes, unit=[1, None, 1, 1])
    assert whole(read_labels(path, Grid(GRID.shape))).sum() == pytest.approx(800, abs=40)
    for note in ("repaired 1", "1 polygons that have no class", "2 features"):
        assert note in caplog.text


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_a_small_polygon_stays_visible_in_a_large_one(order):
    shapes = [shapely.box(0, 0, 50, 50), shapely.box(10, 10, 20, 20)]
    path = save_polygons("a.gpkg", shapes[order], unit=[2, 1][order])
    assert (whole(read_labels(path, Grid(GRID.shape))) == 1).sum() == 100


def test_files_with_different_classes_are_pooled_by_name():
    first = read_labels(save_polygons("a.gpkg", PLACED, rock=["ore", "waste"]), GRID)
    second = read_labels(save_polygons("b.gpkg", PLACED[:1], rock=["waste"]), GRID)
    first, second = pool_classes([first, second])
    assert first.classes == second.classes
    assert second.classes[whole(second).max() - 1].name == "waste"

import numpy as np
import shapely
from helpers import save
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from rasterio.features import rasterize
from scipy.ndimage import gaussian_filter

from minemap.io.polygons import trace


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 1000), st.sampled_from([0, 0.7, 4]), st.sampled_from([0, 16]))
def test_polygons_tile_the_valid_ground_exactly(seed, blur, min_pixels):
    fields = np.random.default_rng(seed).random((4, 30, 40))
    codes = gaussian_filter(fields, (0, blur, blur)).argmax(axis=0).astype(np.uint8)
    polygons, owners = trace(save("map.tif", codes), min_pixels)

    assert shapely.is_valid(polygons).all()
    assert shapely.coverage_is_valid(polygons)
    assert shapely.area(polygons).sum() == shapely.union_all(polygons).area == (codes > 0).sum()
    drawn = rasterize(zip(polygons, owners, strict=True), codes.shape)
    assert ((drawn > 0) == (codes > 0)).all()
    if blur == 4:
        assert (drawn == codes).mean() > 0.93


def test_a_sloping_contact_has_no_stairs_and_specks_join_a_neighbour():
    rows, cols = np.indices((100, 100))
    codes = (cols > rows).astype(np.uint8) + 1
    codes[80:82, 10:12] = 2
    polygons, _ = trace(save("map.tif", codes), 16)
    assert len(polygons) == 2
    assert shapely.get_num_coordinates(polygons).max() < 25

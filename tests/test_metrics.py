from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from minemap.errors import InputError
from minemap.metrics.classification import Confusion, best_match
from minemap.metrics.maps import Tally
from minemap.metrics.pairing import pair
from minemap.units import Unit, rename

ABC = [Unit(1, "a"), Unit(2, "b"), Unit(3, "c")]


@given(st.integers(0, 1000))
def test_scores_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    truth, guess = rng.integers(4, size=(2, 30, 40), dtype=np.uint8)
    mapped = np.where(rng.random(truth.shape) < 0.5, truth, guess)
    percent = rng.integers(1, 80, truth.shape, dtype=np.uint8) + (mapped == truth) * np.uint8(20)
    tally = Tally(ABC, ABC, None)
    for part in (np.s_[:11], np.s_[11:]):
        tally.add(truth[part], mapped[part], percent[part])
    found = tally.scorecard(pair(ABC, ABC, "name")).metrics()

    both = (truth > 0) & (mapped > 0)
    true, given = truth[both], mapped[both]
    assert found == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(true, given),
            "kappa": metrics.cohen_kappa_score(true, given),
            "f1": metrics.f1_score(true, given, average="macro"),
            "coverage": both.sum() / (truth > 0).sum(),
            "confidence_auc": metrics.roc_auc_score(true == given, percent[both]),
        }
        | dict(
            zip(["f1/a", "f1/b", "f1/c"], metrics.f1_score(true, given, average=None), strict=True)
        )
    )


@given(st.integers(0, 1000), st.integers(3, 5))
def test_matching_is_the_best_one_to_one_pairing(seed, clusters):
    counts = np.random.default_rng(seed).integers(1, 50, (3, clusters))
    best = max(counts[range(3), choice].sum() for choice in permutations(range(clusters), 3))
    assert Confusion(counts, best_match(counts)).accuracy == pytest.approx(best / counts.sum())


def test_a_tile_counts_as_its_majority_and_cut_tiles_not_at_all():
    truth = np.array([[1, 1, 2, 2, 2, 2, 1], [1, 2, 2, 1, 2, 2, 1]], np.uint8)
    mapped = np.array([[2, 2, 1, 1, 2, 2, 1], [2, 2, 1, 1, 2, 2, 1]], np.uint8)
    tally = Tally(ABC[:2], ABC[:2], 2)
    tally.add(truth, mapped, np.zeros_like(truth))
    tiles = tally.scorecard(pair(ABC[:2], ABC[:2], "overlap")).tiles
    assert tiles.counts.tolist() == [[0, 1], [1, 1]]
    assert tiles.accuracy == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("classes", "units", "coded", "expected"),
    [
        ("a,b,c", "Unit 1,Unit 2,Unit 3", False, [1, 2, 0]),
        ("a,b,c", "B,Unit 2,Unit 3", False, [1, 2, 0]),
        ("a,b,c", "a,b,x", False, [0, 1, -1]),
        ("a,b,c", "x,y,z", False, [1, 2, 0]),
        ("1,2,3", "1,2,3", False, [1, 2, 0]),
        ("1,2,3", "1,2,3", True, [0, 1, 2]),
        ("1,2,3", "2,3,ore", True, [1, 2, 0]),
    ],
)
def test_names_pair_first_and_overlap_decides_the_rest(classes, units, coded, expected):
    sides = ([Unit(*item) for item in enumerate(side.split(","), 1)] for side in (classes, units))
    counts = np.roll(np.eye(3, dtype=int), 1, axis=0) * 9 + 1
    assert pair(*sides, "auto", coded).confusion(counts).match.tolist() == expected


def test_units_with_one_name_merge_under_the_lowest_code():
    assert rename(ABC, ["ore", "waste", "ore"]) == [
        Unit(1, "ore"),
        Unit(2, "waste"),
        Unit(1, "ore"),
    ]
    assert rename(ABC, {3: "b"}) == [Unit(1, "a"), Unit(2, "b"), Unit(2, "b")]
    merged = rename(ABC, {1: "x", 2: "x"})
    assert rename(merged, ["p", "q"]) == [Unit(1, "p"), Unit(1, "p"), Unit(3, "q")]


@pytest.mark.parametrize("names", [["ore"], {7: "ore"}, {1: " "}, "abc"])
def test_names_that_dont_fit_list_the_codes(names):
    with pytest.raises(InputError, match=r"\[1, 2, 3\]"):
        rename(ABC, names)

"""Which class each unit of a map stands for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from minemap.metrics.classification import UNMATCHED, Confusion, best_match
from minemap.units import Unit


@dataclass(frozen=True)
class Pairing:
    """Some units are paired by name, and the rest may be by greatest overlap.

    Attributes:
        fixed: (units,) the class of each one's name, or `UNMATCHED`.
        open: (classes, units) the pairs that overlap may decide.
    """

    fixed: np.ndarray
    open: np.ndarray

    def confusion(self, counts: np.ndarray) -> Confusion:
        best = best_match(counts * self.open)
        allowed = (best != UNMATCHED) & self.open[best, np.arange(len(best))]
        return Confusion(counts, np.where(allowed, best, self.fixed))


def pair(
    classes: Sequence[Unit], units: Sequence[Unit], match: str, coded: bool = False
) -> Pairing:
    """Pair by "name", by "overlap", or with "auto" by name wherever names say something.

    Args:
        coded: Whether units named by a bare number took it from labels. Clusters numbered 1, 2, 3
            have nothing to do with classes numbered so.
    """
    rows = {unit.name.casefold(): row for row, unit in enumerate(classes)}

    def says_something(unit: Unit) -> bool:
        return not (unit.unnamed or (unit.name.isdigit() and not coded))

    def by_name(unit: Unit) -> int:
        counts = match == "name" or (match == "auto" and says_something(unit))
        return rows.get(unit.name.casefold(), UNMATCHED) if counts else UNMATCHED

    def may_pair(row: int, column: int) -> bool:
        if match == "name" or row in fixed or fixed[column] != UNMATCHED:
            return False
        # Where some names agree, two that both say something and differ are different classes.
        alike = classes[row].name.isdigit() == units[column].name.isdigit()
        return max(fixed) == UNMATCHED or not (alike and says_something(units[column]))

    fixed = [by_name(unit) for unit in units]
    open_pairs = [[may_pair(r, c) for c in range(len(units))] for r in range(len(classes))]
    return Pairing(np.array(fixed), np.array(open_pairs))

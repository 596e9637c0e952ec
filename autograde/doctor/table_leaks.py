"""Leaks in a table: a feature that gives the target away, and related rows that a split parts."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from autograde.doctor.report import Problem, Report, Severity
from solutions import DataError
from solutions.columns import Column, why_no_feature

Codes = NDArray[np.int64]
Numbers = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Profile:
    """A column as the checks compare it. Equal cells have equal ``codes``; a missing one has −1."""

    column: Column
    kind: Literal["numbers", "text", "mixed", "dates"]
    codes: Codes
    numbers: Numbers | None = None

    @classmethod
    def of(cls, column: Column) -> "Profile | None":
        """``None`` for a DataFrame's column of lists, complex numbers or the like."""
        if column.cells.dtype.kind in "biuf":
            return cls(column, "numbers", pd.factorize(column.cells)[0], column.parsed)
        try:
            codes = pd.factorize(np.where(column.missing, np.nan, column.codes))[0]
        except DataError:
            return None
        try:
            if column.holds_numbers():
                return cls(column, "numbers", codes, column.parsed)
        except DataError:
            if column.holds_dates():
                return cls(column, "dates", codes)
            if not why_no_feature(column):
                return cls(column, "mixed", codes) if column.non_number_rows() else None
        return cls(column, "text", codes)

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def present(self) -> NDArray[np.bool_]:
        return self.codes >= 0

    @property
    def distinct(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def texts(self) -> NDArray[np.object_]:
        return np.array(self.column.values, dtype=object)[self.column.codes]


# A feature that gives the target away, as opposed to one that honestly predicts it well.

# The share of a blind guess's errors that a feature must remove. A few cells may be spoilt.
_NEARLY_ALL = 0.98
_IN_STEP = 0.999  # Rank correlation.
_TIGHT = 0.995  # The variance that classes explain. Iris's petals reach 0.94, or 0.96 for two.
_ONCE_IN = 100_000
_FEWEST_FOR_VALUE = 5
_FEWEST_FOR_CUT = 50
_SEAM = 10

_SEVERITIES: dict[str, Severity] = {
    "copy": "error",
    "monotonic": "error",
    "recoding": "error",
    "cut": "warning",
    "lookup": "warning",
    "gaps": "warning",
    "separation": "note",
}


def check_leaking_features(
    report: Report, inputs: list[Profile], target: Profile, has_classes: bool
) -> list[Profile]:
    """Features whose values, or missing values, match the target. Returns the honest ones."""
    honest = []
    for feature in inputs:
        needed = math.log(_ONCE_IN * len(inputs))  # Each feature has a chance to match by luck.
        way = _by_values(feature, target, has_classes, needed)
        if way in (None, "separation") and _by_missing(feature, target, has_classes, needed):
            way = "gaps"
        if way:
            names = {"column": feature.name, "target": target.name}
            report.add_general(_SEVERITIES[way], f"table-leak-{way}", **names)
        if way in (None, "separation"):
            honest.append(feature)
    return honest


def _by_values(feature: Profile, target: Profile, has_classes: bool, needed: float) -> str | None:
    rows = feature.present & target.present
    for numbers in (feature.numbers, target.numbers):
        if numbers is not None:
            rows &= np.isfinite(numbers)
    given, wanted = (pd.factorize(one.codes[rows])[0] for one in (feature, target))
    if min(_log_orders(given), _log_orders(wanted)) < needed:
        return None
    xs, ys = (None if one.numbers is None else one.numbers[rows] for one in (feature, target))

    if xs is not None and ys is not None:
        equal = xs == ys
    elif xs is None and ys is None:
        equal = feature.texts[rows] == target.texts[rows]
    else:
        equal = np.zeros(len(given), dtype=bool)
    if _removes_errors(int(equal.sum()), wanted):
        return "copy"
    if _determines(given, wanted, needed):
        if _determines(wanted, given, needed):
            return "recoding"
        if xs is None and has_classes:  # Rounded measurements may determine a class honestly.
            return "lookup"
    if xs is not None and ys is not None and not has_classes and _in_step(xs, ys):
        return "monotonic"
    if has_classes:
        return None if xs is None else _parted(wanted, xs, needed)
    return None if ys is None else _parted(given, ys, needed)


def _by_missing(feature: Profile, target: Profile, has_classes: bool, needed: float) -> bool:
    filled = feature.present[target.present].astype(np.int64)
    if _log_orders(filled) < needed:
        return False
    if not has_classes:
        numbers = None if target.numbers is None else target.numbers[target.present]
        return numbers is not None and _parted(filled, numbers, needed) is not None
    labels = target.codes[target.present]
    if _determines(labels, filled, needed):
        return True
    # Filled (or empty) for most of one class, and for no other: m rows all fall into a class
    # with the share s of the table at most once in s⁻ᵐ times.
    for chosen in (labels[filled == 1], labels[filled == 0]):
        size = int((labels == chosen[0]).sum())
        is_rare = len(chosen) * math.log(len(labels) / size) > needed
        if (chosen == chosen[0]).all() and len(chosen) >= size / 2 and is_rare:
            return True
    return False


def _log_orders(codes: Codes) -> float:
    """The logarithm of the number of orders of these values. Luck hits one in as many."""
    sizes, counts = np.unique(np.bincount(codes), return_counts=True)
    alike = sum(count * math.lgamma(size + 1) for size, count in zip(sizes, counts, strict=True))
    return math.lgamma(len(codes) + 1) - alike


def _removes_errors(right: int, wanted: Codes) -> bool:
    """Judged against always guessing the commonest value, so that a rare class fools nothing."""
    blind = int(np.bincount(wanted).max())
    return right - blind >= _NEARLY_ALL * (len(wanted) - blind) > 0


def _determines(given: Codes, wanted: Codes, needed: float) -> bool:
    """Can ``wanted`` be looked up by ``given``? Values that hardly repeat would do so trivially."""
    keys, values = int(given.max()) + 1, int(wanted.max()) + 1
    # There are valuesᵏᵉʸˢ lookup tables, and each fits at most one order of ``wanted``.
    if keys * _FEWEST_FOR_VALUE > len(given) or (
        _log_orders(wanted) - keys * math.log(values) < needed
    ):
        return False
    pairs, counts = np.unique(given * values + wanted, return_counts=True)
    right = np.zeros(keys, dtype=np.int64)
    np.maximum.at(right, pairs // values, counts)
    return _removes_errors(int(right.sum()), wanted)


def _in_step(xs: Numbers, ys: Numbers) -> bool:
    ranks = pd.DataFrame({"x": xs, "y": ys}).rank().to_numpy()
    correlation = abs(np.corrcoef(ranks.T)[0, 1])
    if correlation >= _IN_STEP:
        return True
    # A copy with a few wild cells: their ranks are far off, and all others keep their order.
    steps = np.diff(xs[np.argsort(ys, kind="stable")])
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    is_fine = rises + falls >= max(len(steps) / 2, _FEWEST_FOR_CUT)
    return is_fine and correlation > 0.9 and max(rises, falls) >= _NEARLY_ALL * (rises + falls)


def _parted(classes: Codes, numbers: Numbers, needed: float) -> str | None:
    """How the classes lie along ``numbers``, if each has a stretch of its own."""
    count = int(classes.max()) + 1
    # Any of the count! orders of the stretches would have been noticed.
    if count * _FEWEST_FOR_VALUE > len(classes) or (
        _log_orders(classes) - math.lgamma(count + 1) < needed
    ):
        return None
    order = np.argsort(numbers, kind="stable")
    cuts = np.flatnonzero(np.diff(classes[order])) + 1
    if len(cuts) != count - 1 or (numbers[order[cuts]] == numbers[order[cuts - 1]]).any():
        return None
    stretches = np.split(numbers[order] / np.abs(numbers).max(), cuts)
    within = sum(len(stretch) * stretch.var() for stretch in stretches)
    if within <= (1 - _TIGHT) * len(numbers) * np.concatenate(stretches).var():
        return "recoding"
    return "cut" if any(_is_crowded(*pair) for pair in pairwise(stretches)) else "separation"


def _is_crowded(lower: Numbers, upper: Numbers) -> bool:
    """Natural classes thin out where they meet. Classes made by a threshold do not."""
    if min(len(lower), len(upper)) < _FEWEST_FOR_CUT:
        return False
    # For two bells of 50 rows that lie 4σ apart, the seam is 2.3σ and the limit 1.6σ.
    spacings = [2 * np.ptp(np.percentile(side, [25, 75])) / len(side) for side in (lower, upper)]
    return bool(upper[_SEAM - 1] - lower[-_SEAM] <= 1.5 * _SEAM * sum(spacings))


# Related rows: those of one person or device, or neighbours in time.

_FEWEST_ROWS = 100
_MOST_ROWS = 30_000
_QUERIES = 400
_FEWEST_GROUPS = 10
_MOST_COLUMNS_TRIED = 10
_LARGEST_CLUSTER = 30
_LEAST_SCORE = 0.5
_HIGH_SCORE = 0.7  # Needed where little else shows that rows are related.
_LEAST_DROP = 0.35


def find_related_rows(
    honest: list[Profile], inputs: list[Profile], target: Profile, has_classes: bool, rows: Codes
) -> Problem | None:
    """Rows whose target is easy to guess from their relatives, and from no other row.

    Guess the target of each of the ``rows`` from the most similar other row, by the ``honest``
    features. That is what a random split allows. Then guess again without the row's possible
    relatives. If the score falls steeply, a random split tests memory, and not prediction.
    """
    rows = rows[target.present[rows]][:_MOST_ROWS]
    numeric = [one for one in honest if one.numbers is not None and one.distinct > 1]
    if len(rows) < _FEWEST_ROWS or not numeric:
        return None
    guesser = _Guesser(numeric, target, has_classes, rows)
    if guesser.score(guesser.distances.argmin(axis=1)) < _LEAST_SCORE:
        return None
    found = _related_by_column(guesser, inputs) or _related_by_order(guesser, inputs)
    return found or _related_by_cluster(guesser)


def _related_by_column(guesser: "_Guesser", inputs: list[Profile]) -> Problem | None:
    """The relatives share a value of some column."""
    rows, queries, nearest = guesser.rows, guesser.queries, guesser.distances.argmin(axis=1)
    candidates = [
        one
        for one in inputs
        if max(_FEWEST_GROUPS, 3 * guesser.classes) <= one.distinct <= len(one.codes) / 2
        and (one.kind == "text" or (one.numbers is not None and not (one.numbers % 1 > 0).any()))
        and np.mean(one.codes[rows[queries]] == one.codes[rows[nearest]]) > 0.5
    ]
    for one in sorted(candidates, key=lambda one: -one.distinct)[:_MOST_COLUMNS_TRIED]:
        codes = one.codes[rows]
        if guesser.fall_without(codes[queries, None] == codes, ignoring=one):
            parameters = {"names": f"`{one.name}`", "columns": [one.name]}
            return Problem("warning", "table-groups", parameters)
    return None


def _related_by_order(guesser: "_Guesser", inputs: list[Profile]) -> Problem | None:
    """They stand close together in the table, or by a date."""
    orders = [np.arange(len(guesser.rows))]
    for dates in (one.texts[guesser.rows] for one in inputs if one.kind == "dates"):
        times = pd.to_datetime(dates, errors="coerce", format="mixed", utc=True)
        orders.append(times.argsort().argsort())
    for order in orders:
        # In a table that is sorted by its target, the neighbours are simply the row's class.
        steps = np.diff(guesser.targets[np.argsort(order)])
        runs_per_class = np.count_nonzero(steps) / guesser.classes
        if runs_per_class < 2 or steps.min() >= 0 or steps.max() <= 0:
            continue
        is_close = np.abs(order[guesser.queries, None] - order) <= len(order) / 20
        scores = guesser.fall_without(is_close)
        # A few long runs may also come from sorting: the penguins are by species, then island.
        if scores and (runs_per_class >= 5 or scores["with"] >= _HIGH_SCORE):
            return Problem("warning", "table-neighbours", scores)
    return None


def _related_by_cluster(guesser: "_Guesser") -> Problem | None:
    """Nothing marks them: they are a small cluster, and the rows around it know nothing."""
    if len(guesser.inputs) < 4:  # So few features can draw an honest pattern as fine, like rings.
        return None
    size = min(_LARGEST_CLUSTER, len(guesser.rows) // (10 * guesser.classes))
    edges = np.partition(guesser.distances, size, axis=1)[:, [size]]
    scores = guesser.fall_without(guesser.distances < edges)
    if scores and scores["with"] >= _HIGH_SCORE and scores["without"] < 0.25:
        return Problem("warning", "table-clusters", scores)
    return None


class _Guesser:
    """A nearest-neighbour model, tried on a sample of the rows: the ``queries``."""

    def __init__(
        self, numeric: list[Profile], target: Profile, has_classes: bool, rows: Codes
    ) -> None:
        # Ranks, so that neither units nor outliers matter.
        self.inputs = {one.name: _standard_ranks(one.column.parsed[rows]) for one in numeric}
        self.rows, self.has_classes = rows, has_classes
        self.classes = target.distinct if has_classes else 1
        self.targets: np.ndarray
        if has_classes:
            self.targets = target.codes[rows]
            self.blind_error = 1 - ((np.bincount(self.targets) / len(rows)) ** 2).sum()
        else:
            self.targets = _standard_ranks(target.column.parsed[rows])
            self.blind_error = 2 * self.targets.var()
        self.queries = np.random.RandomState(0).permutation(len(rows))[:_QUERIES]
        points = np.column_stack(list(self.inputs.values()))
        lengths = (points**2).sum(axis=1)
        self.distances = lengths[self.queries, None] + lengths - 2 * points[self.queries] @ points.T
        self.distances[np.arange(len(self.queries)), self.queries] = np.inf

    def errors(self, neighbours: Codes) -> Numbers:
        """Each query's error, where 1 is the mean error of guessing from a random row."""
        difference = self.targets[self.queries] - self.targets[neighbours]
        errors = difference != 0 if self.has_classes else difference**2
        return errors / max(self.blind_error, 1e-12)

    def score(self, neighbours: Codes) -> float:
        """1 is perfect, and 0 is chance."""
        return float(1 - self.errors(neighbours).mean())

    def fall_without(
        self, relatives: NDArray[np.bool_], ignoring: Profile | None = None
    ) -> dict[str, float] | None:
        """The scores with and without the ``relatives`` of each query, if they differ clearly."""
        distances = self.distances
        if ignoring and ignoring.name in self.inputs:  # A column always recognises its own values.
            values = self.inputs[ignoring.name]
            distances = distances - (values[self.queries, None] - values) ** 2
        near, far = distances.argmin(axis=1), np.where(relatives, np.inf, distances).argmin(axis=1)
        worse = self.errors(far) - self.errors(near)
        by_luck = 4 * worse.std() / math.sqrt(len(worse))
        if self.score(near) < _LEAST_SCORE or worse.mean() < max(_LEAST_DROP, by_luck):
            return None
        return {"with": round(self.score(near), 2), "without": round(max(self.score(far), 0), 2)}


def _standard_ranks(values: Numbers) -> NDArray[np.float32]:
    """Each value's rank, from −0.5 to 0.5. A missing value is in the middle."""
    ranks = pd.Series(values).rank(pct=True).fillna(0.5) - 0.5
    return ranks.to_numpy(dtype=np.float32)

"""Compare a map with a reference raster, polygons or points."""

import math
from collections import Counter
from collections.abc import Callable
from contextlib import closing

import numpy as np

from segment.base.bands import listing
from segment.base.urls import redact
from segment.base.window import Window
from segment.base.workers import Map
from segment.compare.assessment import Assessment
from segment.errors import InputError
from segment.indices import minkowski_from_counts
from segment.raster.access import Handles, environment
from segment.raster.attributes import read_class_names
from segment.raster.overlaid import Overlaid, grid_of
from segment.raster.shapes import Shapes, is_vector

MAX_CLASSES = 1024
_WINDOW = (512, 2048)
_CLASS_FIELDS = ("class", "class_name", "classname", "label", "name", "class_id", "landcover", "type")
Pairs = Counter[tuple[str, int]]  # observations by reference class and map class


def assess(labels: str, reference: str, field: str | None, mapped: Map) -> Assessment:
    with environment(), closing(Handles()) as handles:
        grid = grid_of(labels, handles)
        drawn = Overlaid.open(labels, grid, handles)
        count = _against_shapes if is_vector(reference) else _against_raster
        pairs, notes = count(drawn, reference, field, mapped)
    unmapped = sum(number for (_, value), number in pairs.items() if value == 0)
    pairs = Counter({pair: number for pair, number in pairs.items() if pair[1] != 0})
    if not pairs:
        raise InputError(f"{redact(reference)} has no class on any labelled pixel of the map. Check that they overlap.")
    if unmapped:
        notes.append(f"{unmapped:,} reference observations lie on nodata in the map, and are left out.")
    return _summarise(pairs, read_class_names(labels), notes)


def _count(drawn: Overlaid, extent: Window, read_truth: Callable[[Window], np.ndarray], mapped: Map) -> Counter:
    """How often each reference number meets each map class. NaN is no reference."""

    def count(window: Window) -> dict[tuple[int, int], int]:
        truth = read_truth(window)
        known = ~np.isnan(truth)
        if not known.any():
            return {}
        rows, columns = (_whole(values) for values in (truth[known], np.nan_to_num(drawn.read(window)[known])))
        low, lowest = int(rows.min()), int(columns.min())
        span = int(columns.max()) - lowest + 1
        codes, numbers = np.unique((rows - low) * span + (columns - lowest), return_counts=True)
        _check_classes(len(codes), MAX_CLASSES * 256)
        return {
            (code // span + low, code % span + lowest): n
            for code, n in zip(codes.tolist(), numbers.tolist(), strict=True)
        }

    total: Counter = Counter()
    for counts in mapped(count, extent.cut(*_WINDOW) if extent.size else ()):
        total.update(counts)
        _check_classes(len(total), MAX_CLASSES * 256)
    return total


def _whole(values: np.ndarray) -> np.ndarray:
    if not np.array_equal(values, np.rint(values)) or np.abs(values).max() >= 2**31:
        raise InputError("The map or the reference holds values that are no classes. Give rasters of whole numbers.")
    return values.astype(np.int64)


def _check_classes(count: int, most: int = MAX_CLASSES) -> None:
    if count > most:
        raise InputError(
            f"The map or the reference has more than {MAX_CLASSES} classes. Give classes, not measurements."
        )


def _against_raster(drawn: Overlaid, path: str, field: str | None, mapped: Map) -> tuple[Pairs, list[str]]:
    if field:
        raise InputError(f"--field names a column, and {redact(path)} is a raster. Leave it out.")
    truth, names = Overlaid.open(path, drawn.grid, drawn.handles), read_class_names(path)
    pairs: Pairs = Counter()
    notes = set()
    for (row, value), number in sorted(_count(drawn, truth.extent, truth.read, mapped).items()):
        if row == 0 and truth.nodata is None:
            notes.add("The reference declares no nodata, so 0 is taken as unlabelled.")
        else:
            pairs[names.get(row, str(row)), value] += number
    return pairs, list(notes)


def _against_shapes(drawn: Overlaid, path: str, field: str | None, mapped: Map) -> tuple[Pairs, list[str]]:
    shapes = Shapes.read(path, drawn.grid)
    field = _class_field(list(shapes.fields), field, redact(path))
    names = [_class_name(value) for value in shapes.fields[field].tolist()]
    classes = [name for name in dict.fromkeys(names) if name]
    _check_classes(len(classes))
    numbers = {name: at for at, name in enumerate(classes)}
    codes = np.array([np.nan, *(numbers.get(name, np.nan) for name in names)], np.float32)
    counts = _count(drawn, shapes.extent, lambda window: codes[shapes.burn(window)], mapped)
    # Each point is one observation, even where two share a pixel.
    for window, features, rows, columns in shapes.points(*_WINDOW):
        values = np.nan_to_num(drawn.read(window)[rows, columns])
        counts.update((int(codes[at + 1]), int(value)) for at, value in zip(features, values, strict=True) if names[at])
    pairs = Counter({(classes[row], value): number for (row, value), number in counts.items()})
    return pairs, [f"Reference classes are read from the field {field}."]


def _class_field(fields: list[str], asked: str | None, path: str) -> str:
    wanted = (asked.lower(),) if asked else _CLASS_FIELDS
    found = [name for name in fields if name.lower() in wanted] or ([] if asked else fields)
    if asked in fields or len(found) == 1:
        return asked if asked in fields else found[0]
    problem = f"no field {asked}" if asked else "no field that clearly holds the class"
    raise InputError(f"{path} has {problem}. Give --field with one of: {listing(fields) or '(it has none)'}.")


def _class_name(value: object) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.15g}"
    return "" if value is None else str(value).strip()


def _summarise(pairs: Pairs, names: dict[int, str], notes: list[str]) -> Assessment:
    classes = sorted({name for name, _ in pairs}, key=lambda name: (len(name) if name.isdigit() else math.inf, name))
    values = sorted({value for _, value in pairs})
    _check_classes(max(len(classes), len(values)))
    table = np.array([[pairs[name, value] for value in values] for name in classes], np.float64)
    by_name = {name.casefold(): at for at, name in enumerate(classes)}
    matches = [by_name.get(names.get(value, "").casefold(), -1) for value in values]
    if min(matches) >= 0:
        notes.append("Each class of the map is matched to the reference class with the same name.")
    else:
        matches = table.argmax(axis=0).tolist()
        notes.append(
            "Each class of the map is matched to the reference class that it overlaps most. A match made on the same "
            "pixels flatters the accuracy and kappa; ARI, NMI and the Minkowski score need no match."
        )
    confusion = table @ np.eye(len(classes))[matches]
    total, correct = confusion.sum(), np.diag(confusion)
    chance = confusion.sum(axis=0) @ confusion.sum(axis=1) / total**2
    minkowski = minkowski_from_counts(table)
    return Assessment(
        classes,
        confusion.astype(np.int64).tolist(),
        float(correct.sum() / total),
        [_ratio(*pair) for pair in zip(correct, confusion.sum(axis=1), strict=True)],
        [_ratio(*pair) for pair in zip(correct, confusion.sum(axis=0), strict=True)],
        _ratio(correct.sum() / total - chance, 1 - chance),
        _adjusted_rand(table),
        _normalised_mutual_information(table),
        minkowski if math.isfinite(minkowski) else None,
        {value: classes[at] for value, at in zip(values, matches, strict=True)},
        int(total),
        notes,
    )


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _adjusted_rand(table: np.ndarray) -> float:
    both, rows, columns, all_pairs = (np.sum(n * (n - 1)) for n in (table, table.sum(1), table.sum(0), table.sum()))
    expected = rows * columns / max(all_pairs, 1)
    return 1.0 if both == rows == columns else float((both - expected) / ((rows + columns) / 2 - expected))


def _normalised_mutual_information(table: np.ndarray) -> float:
    shares = (counts[counts > 0] / table.sum() for counts in (table, table.sum(axis=1), table.sum(axis=0)))
    joint, rows, columns = (-(share * np.log(share)).sum() for share in shares)
    return float(max(2 * (rows + columns - joint) / (rows + columns), 0)) if rows + columns else 1.0

"""A file of points or polygons, each with the name of a class."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from segment.base.urls import redact
from segment.compare.class_names import cell_text, class_field
from segment.errors import InputError
from segment.raster.grid import Grid
from segment.raster.shapes import Shapes
from segment.raster.vector_files import Features, read_features


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassShapes:
    """The features of a file on a grid, with their classes."""

    file: str  # its path, without any token
    features: Features
    shapes: Shapes
    field: str
    names: list[str]  # the class of each feature, or nothing

    @classmethod
    def read(cls, path: str, grid: Grid, field: str | None) -> "ClassShapes":
        """Read a file that has something on the grid. `field` names the column of classes, unless that is plain."""
        file = redact(path)
        features = read_features(path, grid)
        shapes = Shapes.of_file(features, grid, file)
        found = class_field(list(features.fields), field, file)
        shapes.check_on_grid(features, file)
        names = _texts(features.fields[found])
        only_numbers_rows = features.lines is not None and found.lower() == "id" and len(set(names)) == len(names)
        if only_numbers_rows and not field:
            raise InputError(f"{file} has no column of classes. Add one with the heading class, or give `field='id'`.")
        return cls(file=file, features=features, shapes=shapes, field=found, names=names)

    @cached_property
    def has_class(self) -> np.ndarray:
        """Whether each feature has a class."""
        return np.array([bool(name) for name in self.names], bool)

    @cached_property
    def ids(self) -> list[str]:
        """Each feature's id, or nothing."""
        for name, column in self.features.fields.items():
            if name.lower() == "id":
                return _texts(column)
        return [""] * len(self.names)

    def title(self, feature: int) -> str:
        """How the user knows a feature: by its id, or else by its line in a table or its place in the file."""
        if self.ids[feature]:
            return f"id {self.ids[feature]}"
        if self.features.lines is not None:
            return f"line {self.features.lines[feature]}"
        return f"feature {feature + 1}"

    def unfilled(self) -> InputError:
        """The error for a file in which no feature has a class."""
        remedy = "Fill in the class of each place, and save it, or choose another field with `field`."
        path = Path(self.file)
        twins = {".csv": ".gpkg", ".gpkg": ".csv"}
        if path.suffix in twins and (twin := path.with_suffix(twins[path.suffix])).exists():
            remedy = f"Fill in the class of each place, and save it. If you filled in {twin.name}, give that."
        return InputError(f"The field {self.field} of {self.file} is empty. {remedy}")


def _texts(column: np.ndarray) -> list[str]:
    tidy = lru_cache(maxsize=1024)(cell_text)  # A million points have only a few classes.
    return [tidy(str(cell) if isinstance(cell, np.ndarray | list) else cell) for cell in column.tolist()]

"""Attribute tables: the names and colours of a label raster's classes, as the XML that GDAL reads beside it."""

import html
from collections.abc import Mapping, Sequence
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from segment.model.legend import Legend, numbered_name

# Tables without a `Suggested` column mark a suggestion by this ending of its name.
_SUGGESTED_ENDING = " (suggested)"


class _Type(IntEnum):
    """GDAL's codes for what a column holds."""

    INTEGER = 0
    REAL = 1
    STRING = 2


class _Usage(IntEnum):
    """GDAL's codes for what a column means."""

    GENERIC = 0
    PIXEL_COUNT = 1
    NAME = 2
    VALUE = 5
    RED = 6
    GREEN = 7
    BLUE = 8


class _Column(NamedTuple):
    name: str
    type: _Type
    usage: _Usage


_CLASS_COLUMNS = (
    _Column("Value", _Type.INTEGER, _Usage.VALUE),
    _Column("Name", _Type.STRING, _Usage.NAME),
    _Column("Red", _Type.INTEGER, _Usage.RED),
    _Column("Green", _Type.INTEGER, _Usage.GREEN),
    _Column("Blue", _Type.INTEGER, _Usage.BLUE),
)
_COUNT = _Column("Count", _Type.REAL, _Usage.PIXEL_COUNT)
_SUGGESTED = _Column("Suggested", _Type.INTEGER, _Usage.GENERIC)


def aux_path(raster: str | Path) -> Path:
    """The file in which GDAL keeps what a raster's own format cannot hold."""
    return Path(f"{raster}.aux.xml")


def write_attribute_table(labels: Path, legend: Legend, counts: Sequence[int]) -> None:
    """Write the classes of a label raster, with the pixel count of each, beside it.

    With this table QGIS lists K named classes, and with only a colour table 256 numbers.
    """
    aux = aux_path(labels)
    band = f'<PAMRasterBand band="1">{table_xml(legend, counts)}</PAMRasterBand>'
    if aux.exists():
        # GDAL keeps a CRS that GeoTIFF keys cannot express in the same file.
        document = ElementTree.parse(aux)
        document.getroot().append(ElementTree.fromstring(band))
        document.write(aux, encoding="utf-8")
    else:
        aux.write_text(f"<PAMDataset>{band}</PAMDataset>", encoding="utf-8")


def table_xml(legend: Legend, counts: Sequence[int] = ()) -> str:
    """The attribute table of a legend, with a column of pixel counts if any are given.

    It is made as text, because a batch writes one for every tile and building elements takes ten times as long.
    """
    columns = list(_CLASS_COLUMNS)
    if counts:
        columns.append(_COUNT)
    columns.append(_SUGGESTED)

    parts = [_column_xml(index, column) for index, column in enumerate(columns)]
    for index, entry in enumerate(legend):
        name = html.escape(entry.name, quote=False)
        cells = [entry.value, name, *entry.rgb]
        if counts:
            cells.append(counts[index])
        cells.append(int(entry.suggested))
        parts.append(_row_xml(index, cells))
    return f'<GDALRasterAttributeTable tableType="thematic">{"".join(parts)}</GDALRasterAttributeTable>'


def _column_xml(index: int, column: _Column) -> str:
    return (
        f'<FieldDefn index="{index}">'
        f"<Name>{column.name}</Name>"
        f"<Type>{column.type}</Type>"
        f"<Usage>{column.usage}</Usage>"
        "</FieldDefn>"
    )


def _row_xml(index: int, cells: Sequence[object]) -> str:
    fields = "".join(f"<F>{cell}</F>" for cell in cells)
    return f'<Row index="{index}">{fields}</Row>'


def read_class_names(labels: str) -> dict[int, str]:
    """The class names in a raster's attribute table, by value. Empty if it has no such table.

    Suggested names are left out, so that no class is ever matched by a guess.
    """
    document = aux_path(labels)
    if not document.exists():
        document = Path(labels)  # A VRT holds its table itself.
    try:
        return _given_names(ElementTree.parse(document).getroot())
    except (OSError, ElementTree.ParseError, ValueError, IndexError):
        return {}


def without_numbered(names: Mapping[int, str]) -> dict[int, str]:
    """Class names without those, such as Class 3, that only repeat the value."""
    return {value: name for value, name in names.items() if name.strip() and name != numbered_name(value)}


def _given_names(root: ElementTree.Element) -> dict[int, str]:
    """The names that are not suggestions. Raises ValueError if the table has no values or no names."""
    columns = root.findall(".//FieldDefn")
    headings = [column.findtext("Name") for column in columns]
    usages = [column.findtext("Usage") for column in columns]
    value_column = usages.index(str(_Usage.VALUE))
    name_column = usages.index(str(_Usage.NAME))

    names = {}
    for row in root.iterfind(".//Row"):
        cells = [cell.text or "" for cell in row]
        name = cells[name_column]
        if _SUGGESTED.name in headings:
            suggested = cells[headings.index(_SUGGESTED.name)] == "1"
        else:
            suggested = name.endswith(_SUGGESTED_ENDING)
        if not suggested:
            names[int(cells[value_column])] = name
    return names

"""How the names of scenes, bands and classes appear in each output."""

import csv
import warnings
from pathlib import Path
from xml.etree import ElementTree

import pyogrio
import pytest

import segment
from segment.inputs.names import fit_name
from segment.raster.attributes import read_class_names
from tests.scenes import write


def attribute_table(path):
    """The rows of the attribute table in an XML file, each by column name."""
    document = ElementTree.parse(path)
    headings = [name.text for name in document.iterfind(".//FieldDefn/Name")]
    rows = []
    for row in document.iterfind(".//Row"):
        cells = [cell.text for cell in row]
        rows.append(dict(zip(headings, cells, strict=True)))
    return rows


def csv_rows(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("name", ["<script>alert(1)", "=1+1", 'Forêt & "lac"', "$x^{$ [bold]"])
def test_users_text_stays_text(command, values, name):
    path = write(f"{name}.tif", values, (name, "b", "c", "d"))
    other = write("other.tif", values)
    stem = fit_name(name)
    model = f"edited/{stem}_model.json"
    fitted = command(path, "-k", 4, "--labels-only")
    renamed = command("relabel", f"outputs/{stem}_model.json", "--name", f"1={name}", "-o", "edited")
    one = command("apply", model, path, "-o", "one")
    many = command("apply", model, path, other, "-o", "many")
    for ran in (fitted, renamed, one, many):
        assert ran.status == 0, ran.err
    assert f"1  {name}  " in one.out

    for table in (f"one/{stem}_labels.tif.aux.xml", "many/batch_labels.vrt"):
        names = [row["Name"] for row in attribute_table(table)]
        assert names == [name, "Class 2", "Class 3", "Class 4"]

    for table in (f"one/{stem}_classes.csv", "many/batch_overlapping_tiles.csv"):
        rows = csv_rows(table)
        assert rows[0]["name"].removeprefix("'") == name
        for row in rows:
            cells = [*row.keys(), *row.values()]
            assert not any(cell.startswith("=") for cell in cells)

    pages = [
        Path(f"one/{stem}_report.html").read_text("utf-8"),
        Path("many/batch_report.html").read_text("utf-8"),
        segment.apply(model, path)._repr_html_(),
    ]
    for page in pages:
        assert "<script>alert" not in page
        assert '& "lac"' not in page
        assert "data:image/png" in page


def test_pages_mark_a_suggestion_in_its_title_and_data_files_in_a_column(tmp_path, values):
    path = write(tmp_path / "a.tif", values, ("blue", "green", "red", "nir"))
    model = segment.run(path, k=4).model.relabel(name={2: "Oaks"})
    result = segment.apply(model, path, output=tmp_path / "out", polygons=True)
    outputs = result.outputs

    for page in (Path(outputs["report"]).read_text("utf-8"), result._repr_html_()):
        assert "Water (suggested)" in page
        assert "Oaks<" in page

    spreadsheet = csv_rows(outputs["classes"])
    attributes = attribute_table(outputs["labels"] + ".aux.xml")
    _, _, _, (polygon_values, _, _, polygon_suggested) = pyogrio.raw.read(outputs["polygons"])
    given_names = read_class_names(outputs["labels"])
    assert list(spreadsheet[0])[-1] == "suggested"
    for entry, row, attribute_row in zip(result.classes, spreadsheet, attributes, strict=True):
        assert row["name"] == attribute_row["Name"] == entry.name
        assert row["suggested"] == str(entry.suggested).lower()
        assert attribute_row["Suggested"] == str(int(entry.suggested))
        assert set(polygon_suggested[polygon_values == entry.value]) == {entry.suggested}
        assert (entry.value in given_names) != entry.suggested


def test_letters_that_the_font_lacks_raise_no_warning_and_leave_no_filter(tmp_path, values):
    path = write(tmp_path / "森林.tif", values)
    segment.run(path, k=4, output=tmp_path / "first")  # Libraries add filters of their own when they are imported.
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        filters = list(warnings.filters)
        segment.run(path, k=4, output=tmp_path / "second")
        assert warnings.filters == filters

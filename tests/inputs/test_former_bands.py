"""A model of format 1 still finds a band that is now left out by default."""

import json

import segment
from tests import scenes


def test_an_angle_file_that_a_model_of_format_1_was_fitted_on(tmp_path, values):
    for name, band in zip(("red", "green", "nir", "SolarZenith"), values, strict=True):
        scenes.write(tmp_path / "in" / f"x_{name}.tif", band)
    assert len(segment.run(tmp_path / "in", k=4).model.band_names) == 3

    model = json.loads((scenes.RELEASED / "progress_1" / "single" / "t00_model.json").read_text())
    roles = {"x_green": "green", "x_nir": "nir", "x_red": "red", "x_SolarZenith": None}
    model["sensor"] = None
    model["bands"] = [
        {"name": name, "position": position, "role": role, "wavelength": None}
        for position, (name, role) in enumerate(roles.items(), 1)
    ]
    (tmp_path / "model.json").write_text(json.dumps(model))
    assert segment.apply(tmp_path / "model.json", tmp_path / "in").labels.all()

"""The scale and offset that are the same in every product of a kind, and so need no metadata."""

import re

from segment.base.bands import Scaling, is_numbered
from segment.inputs.description import OfferedBand

TEN_THOUSANDTHS = Scaling(1e-4, 0.0)

# Each key is looked for in "SENSOR FILE BAND", and the first that is found counts.
_REFLECTANCE = {
    r"SR_B\d|_L2S[PR]_.*_02_|_(CU|AK|HI)_.*_02_TOA_": Scaling(2.75e-5, -0.2),  # Landsat Collection 2
    r"_sr_band\d|_V01_(SR|TA)B\d": TEN_THOUSANDTHS,  # Collection 1
    r"^HLS |^MODIS |^PlanetScope .*_SR": TEN_THOUSANDTHS,
}
_TEMPERATURE = {
    r"ST_B\d|_(CU|AK|HI)_.*_02_BT_": Scaling(0.00341802, 149.0),
    r"^HLS ": Scaling(0.01, 0.0),
}


def is_thermal(band: OfferedBand) -> bool:
    """Whether a band measures heat."""
    return (band.role or "").startswith("thermal") or "ST_B" in band.name


def fixed_scaling(band: OfferedBand, sensor: str | None) -> Scaling | None:
    """The factors of a band's product, if the names of its sensor, its file or itself tell which that is."""
    if band.part:  # It is named for its file, and its scene has no one sensor.
        sensor = "HLS" if band.file_name.startswith("HLS.") else None
    elif not band.wavelength and not is_numbered(band.band) and not is_thermal(band):
        return None
    table = _TEMPERATURE if is_thermal(band) else _REFLECTANCE
    names = f"{sensor} {band.file_name} {band.name}"
    return next((scaling for pattern, scaling in table.items() if re.search(pattern, names)), None)

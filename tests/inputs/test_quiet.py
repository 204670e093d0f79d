"""rasterio is quietened during our calls, and at no other time."""

import logging
import subprocess
import sys
import warnings

import pytest
import rasterio
from rasterio.errors import NotGeoreferencedWarning

import segment
from segment.raster.access import quiet_libraries
from tests.scenes import write

IMPORT_AND_COMPARE = """
import logging, warnings, rasterio
before = list(warnings.filters)
import segment.scenes.opening
assert warnings.filters == before
assert not logging.getLogger("rasterio._env").filters
"""


def test_importing_sets_no_filter():
    subprocess.run([sys.executable, "-c", IMPORT_AND_COMPARE], check=True)


@pytest.mark.filterwarnings("error::rasterio.errors.NotGeoreferencedWarning")
def test_only_the_users_own_code_hears_of_missing_georeferencing(tmp_path, values):
    with pytest.warns(NotGeoreferencedWarning):
        for name in ("a", "b"):
            path = write(tmp_path / "in" / f"{name}.tif", values, crs=None, transform=None)
    result = segment.run(path, k=4, sieve=4, polygons=True, output=tmp_path / "out")
    assert result.labels.all()
    segment.assess(result.outputs["labels"], result.outputs["labels"])
    segment.run_batch(tmp_path / "in", tmp_path / "batch", k=4)
    with pytest.raises(NotGeoreferencedWarning):
        rasterio.open(path)


def test_blocks_may_overlap_and_leave_other_filters():
    before = list(warnings.filters)
    logger = logging.getLogger("rasterio._env")
    first = quiet_libraries()
    first.__enter__()
    with quiet_libraries():
        first.__exit__(None, None, None)
        assert logger.filters
        warnings.simplefilter("error", BytesWarning)
    assert warnings.filters == [("error", None, BytesWarning, None, 0), *before]
    assert not logger.filters

"""Seeing and editing a map in a browser."""

import threading
import webbrowser
from collections.abc import Sequence

from segment.base.accepted import Layers, MaskLike, Nodata, PathLike, Resolution, SceneLike
from segment.base.options import ReadOptions, RunOptions
from segment.base.parsing import parse_port
from segment.editor.editor import Editor
from segment.model.model import Model
from segment.runs.request import request_with_model
from segment.runs.start import one_source


def edit(
    model: Model | PathLike,
    scene: SceneLike,
    *,
    port: int | None = None,
    browser: bool = True,
    nodata: Nodata | None = None,
    mask: MaskLike | None = None,
    keep_clouds: bool | None = None,
    resolution: Resolution | None = None,
    stack: bool | None = ReadOptions.stack,
    band_names: str | Sequence[str] = ReadOptions.band_names,
    sensor: str | None = ReadOptions.sensor,
    layer: Layers = ReadOptions.layer,
    mosaic: bool = ReadOptions.mosaic,
    crs: str | int | None = ReadOptions.crs,
    output: PathLike | None = RunOptions.output,
    overwrite: bool = RunOptions.overwrite,
    threads: int | None = RunOptions.threads,
) -> Editor:
    """Serve a page, to this computer only, on which to see a map and to edit and teach it. This returns at once.

    Parameters
    ----------
    model : Model or path
        The model, or its file, which is never rewritten.
    scene : path, URL, list of band files, array, DataArray, Dataset or open rasterio dataset
        It must have the model's bands.
    port : int
        The port to listen on. By default it is any that is free.
    browser : bool
        Open the page in the default browser.
    nodata, mask, keep_clouds, resolution, stack, band_names, sensor, layer, mosaic, crs
        What counts as data, as for `apply`.
    output : path
        The folder to store each edit in, and to save to. By default it is outputs/edited.
    overwrite : bool
        Let saving replace what other work has left in that folder.
    threads : int
        How many threads to use.

    Returns
    -------
    Editor
        With the page's `url`, and the `model` as it is edited so far. In a script, call its `wait`.

    Raises
    ------
    InputError
        If the model, the scene, the port or an option cannot be used.

    Examples
    --------
    >>> model = segment.run("sample_scenes/olinda_landsat7.tif").model
    >>> with segment.edit(model, "sample_scenes/olinda_landsat7.tif", browser=False) as editor:
    ...     editor.url.startswith("http://127.0.0.1:"), editor.model.k
    (True, 3)
    """
    request = request_with_model(scene, locals(), model)
    editor = Editor(one_source(scene, request), request, parse_port(port or 0))
    if browser:  # A browser in a terminal would not return.
        threading.Thread(target=webbrowser.open, args=[editor.url], daemon=True).start()
    return editor

"""Each flag, defined once. A flag that is not given is None, and its default comes from `Settings`."""

from typing import Annotated

from typer import Argument, Option

from segment.base.methods import INDICES
from segment.base.settings import ALGORITHM_CHOICES, STEPS, Settings

Text = str | None
Switch = bool | None

Scenes = Annotated[
    list[str],
    Argument(metavar="SCENE", help="Rasters, URLs, band files, products, folders, globs, or a text list of them."),
]
ModelFile = Annotated[str, Argument(metavar="MODEL", help="A STEM_model.json file.")]

Index = Annotated[
    Text,
    Option("--index", metavar="NAME", help=f"What chooses K: {', '.join(INDICES)}. [default: {Settings.index}]"),
]
Algorithm = Annotated[
    Text, Option("--algorithm", metavar="NAME", help=f"{', '.join(ALGORITHM_CHOICES)}. [default: {Settings.algorithm}]")
]
K = Annotated[
    Text,
    Option("-k", metavar="K|A-B", help="Exactly K classes, or a range to search. [default: {}-{}]".format(*Settings.k)),
]
StoredK = Annotated[Text, Option("-k", metavar="K", help="Use another K of the model's sweep.")]
Paper = Annotated[Switch, Option("--paper", help="The published procedure: raw values, published settings.")]
Without = Annotated[list[str] | None, Option("--without", metavar="STEPS", help=f"Skip steps: {', '.join(STEPS)}.")]
Bands = Annotated[
    list[str] | None, Option("--bands", "-b", metavar="LIST", help="Bands to use: 1,2,3 or 1-4 or B04,B08.")
]
Sample = Annotated[Text, Option("--sample", metavar="N|all", help="Pixels to fit on. [default: by algorithm]")]
Seed = Annotated[
    int | None, Option("--seed", metavar="N", help=f"The same seed gives the same map. [default: {Settings.seed}]")
]
PerScene = Annotated[Switch, Option("--per-scene", help="In a batch, fit each tile alone.")]

Nodata = Annotated[Text, Option("--nodata", metavar="VALUE|none", help="The fill value, instead of the file's.")]
Mask = Annotated[
    Text, Option("--mask", metavar="FILE", help="Map only inside these polygons, or where this raster is not 0.")
]
KeepClouds = Annotated[Switch, Option("--keep-clouds", help="Do not mask a product's cloud and shadow.")]
Resolution = Annotated[
    float | None, Option("--resolution", metavar="R", help="Pixel size in CRS units. [default: the finest]")
]
Stack = Annotated[Switch, Option("--stack/--no-stack", help="Treat the files as bands of one scene, or as tiles.")]

Sieve = Annotated[int | None, Option("--sieve", metavar="N", help="Dissolve patches of fewer than N pixels.")]
Confidence = Annotated[Switch, Option("--confidence", help="Also write how clearly each pixel belongs to its class.")]
Polygons = Annotated[Switch, Option("--polygons", help="Also write a GeoPackage of the patches.")]
Cog = Annotated[Switch, Option("--cog", help="Write Cloud Optimized GeoTIFFs.")]
Co = Annotated[list[str] | None, Option("--co", metavar="NAME=VALUE", help="A GDAL creation option; repeatable.")]
LabelsOnly = Annotated[Switch, Option("--labels-only", help="Write only the labels and the model.")]

Output = Annotated[str, Option("--output", "-o", metavar="DIR", help="The folder to write to.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Do the work again and replace the files.")]
Threads = Annotated[int | None, Option("--threads", metavar="N", help="Threads to use. [default: all cores]")]
Scheduler = Annotated[Text, Option("--scheduler", metavar="local|ADDRESS", help="Run a batch on a Dask cluster.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Print only errors.")]
Json = Annotated[bool, Option("--json", help="Print JSON on stdout, one line for each scene.")]

Merge = Annotated[list[str] | None, Option("--merge", metavar="2,5", help="Classes to join; repeatable.")]
Name = Annotated[list[str] | None, Option("--name", metavar="1=Water", help="A class's name; repeatable.")]
Color = Annotated[list[str] | None, Option("--color", metavar="1=#1f78b4", help="A class's colour; repeatable.")]
Field = Annotated[Text, Option("--field", metavar="NAME", help="The column that holds the reference class.")]

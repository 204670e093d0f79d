"""Each flag, defined once. A flag that is not given is None, and its default comes from `base.options`."""

from typing import Annotated, Any, get_args

from typer import Argument, Exit, Option

import segment
from segment.base.methods import AlgorithmName, IndexName, StepName
from segment.base.options import CHECK_POINTS, EDITED_FOLDER, PARTS, QUESTIONS, STRICTNESS, FitOptions

Text = str | None
Texts = list[str] | None
Switch = bool | None


def _choices(names: Any) -> str:
    return ", ".join(get_args(names))


def _show_version(asked: bool) -> None:
    if asked:
        print(f"segment {segment.__version__}")
        raise Exit


Scenes = Annotated[
    list[str],
    Argument(metavar="SCENE", help="Rasters, URLs, band files, products, STAC items, folders, globs, or a list."),
]
Scene = Annotated[list[str], Argument(metavar="SCENE", help="A raster, a URL, band files, or a product.")]
OneScene = Annotated[str, Argument(metavar="SCENE", help="A raster, a URL, a folder of bands, or a product.")]
Points = Annotated[list[str], Argument(metavar="POINTS", help="Files of points or polygons with their classes.")]
ModelFile = Annotated[str, Argument(metavar="MODEL", help="A STEM_model.json file.")]
Labels = Annotated[str, Argument(metavar="LABELS", help="A STEM_labels.tif file, or a batch's mosaic.")]
Reference = Annotated[str, Argument(metavar="REFERENCE", help="A raster, polygons or points, in any CRS.")]

# Fitting
_INDEX_HELP = f"What chooses K: {_choices(IndexName)}. [default: {FitOptions.index}]"
_ALGORITHM_HELP = f"{_choices(AlgorithmName)}. [default: {FitOptions.algorithm}]"
_K_HELP = "Exactly K classes, or a range to search. [default: {}-{}]".format(*FitOptions.k)
_SEED_HELP = f"The same seed gives the same map. [default: {FitOptions.seed}]"

Index = Annotated[Text, Option("--index", metavar="NAME", help=_INDEX_HELP)]
Algorithm = Annotated[Text, Option("--algorithm", metavar="NAME", help=_ALGORITHM_HELP)]
K = Annotated[Text, Option("-k", metavar="K|A-B", help=_K_HELP)]
StoredK = Annotated[Text, Option("-k", metavar="K", help="Use another K of the model's sweep.")]
Paper = Annotated[Switch, Option("--paper", help="The published procedure: raw values, published settings.")]
Without = Annotated[Texts, Option("--without", metavar="STEPS", help=f"Skip steps: {_choices(StepName)}.")]
Sample = Annotated[Text, Option("--sample", metavar="N|all", help="Pixels to fit on. [default: by algorithm]")]
Seed = Annotated[Text, Option("--seed", metavar="N", help=_SEED_HELP)]
PerScene = Annotated[Switch, Option("--per-scene", help="In a batch, fit each tile alone.")]

# What counts as data
Bands = Annotated[Texts, Option("--bands", "-b", metavar="LIST", help="Bands to use: 1,2,3 or 1-4 or B04,B08.")]
Nodata = Annotated[Text, Option("--nodata", metavar="VALUE|none", help="The fill value, instead of the file's.")]
Mask = Annotated[
    Text, Option("--mask", metavar="FILE", help="Map only inside these polygons, or where this raster is not 0.")
]
KeepClouds = Annotated[Switch, Option("--keep-clouds/--no-keep-clouds", help="Map a product's cloud and shadow too.")]
Resolution = Annotated[
    Text, Option("--resolution", metavar="R|native", help="Pixel size in CRS units. [default: the finest band's]")
]
Stack = Annotated[Switch, Option("--stack/--no-stack", help="The files are bands or dates of one scene, or tiles.")]
BandNames = Annotated[
    Texts,
    Option("--band-names", metavar="LIST", help="The bands, if the file does not say: red,green,blue."),
]
Sensor = Annotated[Text, Option("--sensor", metavar="NAME", help="The sensor, if the files do not say: sentinel-2.")]
Layer = Annotated[
    Texts, Option("--layer", metavar="FILE[:WEIGHT]", help="Also cluster on a raster, or on ndvi or another index.")
]
Mosaic = Annotated[Switch, Option("--mosaic", help="Map the scenes as one area, with the median where they overlap.")]
Crs = Annotated[Text, Option("--crs", metavar="CRS", help="The CRS of a mosaic. [default: the commonest]")]

# Finishing
Sieve = Annotated[Text, Option("--sieve", metavar="SIZE", help="Dissolve patches under SIZE: pixels, 20m2 or 0.5ha.")]
Objects = Annotated[
    Text, Option("--objects", metavar="SIZE", help="Cut into objects of at least SIZE, and give each one class.")
]
Confidence = Annotated[Switch, Option("--confidence", help="Also write how clearly each pixel belongs to its class.")]
Polygons = Annotated[Switch, Option("--polygons", help="Also write a GeoPackage of the patches or objects.")]
Cog = Annotated[Switch, Option("--cog", help="Write Cloud Optimized GeoTIFFs.")]
Co = Annotated[Texts, Option("--co", metavar="NAME=VALUE", help="A GDAL creation option; repeatable.")]
LabelsOnly = Annotated[Switch, Option("--labels-only", help="Write only the labels and the model.")]

# Running
Output = Annotated[str, Option("--output", "-o", metavar="DIR", help="The folder to write to.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Do the work again and replace the files.")]
Threads = Annotated[int | None, Option("--threads", metavar="N", help="Threads to use. [default: all cores]")]
Scheduler = Annotated[Text, Option("--scheduler", metavar="local|ADDRESS", help="Run a batch on a Dask cluster.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Print only errors.")]
Json = Annotated[bool, Option("--json", help="Print JSON on stdout, one line for each scene.")]
Version = Annotated[bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")]

# Editing and assessing
Merge = Annotated[Texts, Option("--merge", metavar="2,5", help="Classes to join; repeatable.")]
Name = Annotated[Texts, Option("--name", metavar="1=Water", help="A class's name; repeatable.")]
Color = Annotated[Texts, Option("--color", metavar="1=#1f78b4", help="A class's colour; repeatable.")]
Match = Annotated[
    Text, Option("--match", metavar="name|overlap", help="How to match classes. [default: by name where they have one]")
]
Unlabelled = Annotated[Text, Option("--nodata", metavar="VALUE|none", help="What in a reference raster is unlabelled.")]
CheckCount = Annotated[Text, Option("-n", metavar="N", help=f"How many points to draw. [default: {CHECK_POINTS}]")]
PointSeed = Annotated[
    Text, Option("--seed", metavar="N", help=f"The same seed gives the same points. [default: {FitOptions.seed}]")
]
ReportFolder = Annotated[
    Text,
    Option("--output", "-o", metavar="DIR", help="Also write a paragraph and a table for a report to this folder."),
]
Field = Annotated[Text, Option("--field", metavar="NAME", help="The column that holds the class.")]

# Teaching and splitting
_PARTS_HELP = "Exactly K parts, or a range to search. [default: {}-{}]".format(*PARTS)

QuestionCount = Annotated[Text, Option("-n", metavar="N", help=f"How many places to ask about. [default: {QUESTIONS}]")]
Answers = Annotated[Texts, Option("--answers", metavar="POINTS", help="The answers so far; repeatable.")]
AskMask = Annotated[
    Text, Option("--mask", metavar="FILE", help="Ask only inside these polygons, or where this raster is not 0.")
]
Class = Annotated[str, Option("--class", metavar="N|NAME", help="The class to divide.")]
Parts = Annotated[Text, Option("-k", metavar="K|A-B", help=_PARTS_HELP)]
SplitIndex = Annotated[Text, Option("--index", metavar="NAME", help="What chooses K. [default: the model's]")]
SplitAlgorithm = Annotated[Text, Option("--algorithm", metavar="NAME", help="How to search. [default: the model's]")]

# Comparing dates
Before = Annotated[str, Argument(metavar="BEFORE", help="The earlier scene. The outputs are on its grid.")]
After = Annotated[str, Argument(metavar="AFTER", help="The later scene.")]
SharedModel = Annotated[Text, Option("--model", metavar="MODEL", help="The legend of both. [default: fitted on both]")]
Strictness = Annotated[
    Text, Option("--strictness", metavar="X", help=f"1.5 finds less change, and 0.7 more. [default: {STRICTNESS:g}]")
]

# The editor
Port = Annotated[Text, Option("--port", metavar="N", help="The port to listen on. [default: any free one]")]
Browser = Annotated[bool, Option(" /--no-browser", help="Only print the address.", show_default=False)]
EditedFolder = Annotated[
    Text, Option("--output", "-o", metavar="DIR", help=f"Where to store edits, and to save. [default: {EDITED_FOLDER}]")
]

"""Whole-process time and peak memory beside the peers: python benchmarks/speed.py FOLDER [SUITE...]

The scenes are written into FOLDER on first use (about 11 GB for all suites). The commands of a table take turns, and
each figure is the median of its rounds. Only ratios within one table mean anything on a shared machine.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import formats
import numpy as np
import scenes
from timing import PEERS, SEGMENT, measure, table

FINISHING_OPTIONS = ["--sieve 10", "--confidence", "--cog"]
WIDE_OPTIONS = [
    *(f"--index {index}" for index in ("ps", "i", "fvq", "xb", "hcvi")),
    *(f"--algorithm {algorithm}" for algorithm in ("gaps", "fuzzy", "average", "auto")),
    "--paper",
    "-k 2",
    "-k 50",
    *FINISHING_OPTIONS,
    "--polygons",
]
EXTREME_OPTIONS = ["-k 2-255", "-k 255", "--sample 330000", "--sample 3300000"]
WIDE_SCENES = {
    "1 band, uint8": {"bands": [3], "dtype": "uint8"},
    "3 bands, uint8": {"bands": [2, 1, 0], "dtype": "uint8"},
    "10 bands, float32": {"bands": np.linspace(0, 5, 10), "dtype": "float32"},
    "4 bands, 97% nodata": {"bands": range(4), "valid_share": 0.03},
}


# The commands.


def all_outputs(scene, *options):
    return [SEGMENT, scene, "-q", "-k", "2-16", *options]


def labels_only(scene, *options):
    return all_outputs(scene, "--labels-only", *options)


def expert(scene, choice="auto"):
    return [sys.executable, PEERS / "expert.py", scene, "out.tif", choice]


def decode(*paths):
    return [sys.executable, PEERS / "decode.py", *paths]


# The suites. Each takes the folder of scenes.


def main_job(folder):
    """One scene of each size, beside the peers."""
    for name, scene in scenes.standard(folder).items():
        commands = {
            "expert.py auto": expert(scene),
            "floor": expert(scene, "floor"),
            "--labels-only": labels_only(scene),
            "all outputs": all_outputs(scene),
        }
        if name == "tile" and shutil.which("grass"):
            commands["GRASS, K = 8"] = [PEERS / "grass.sh", scene, "out.tif", 8]
        if name == "small":
            commands["usual.py auto"] = [sys.executable, PEERS / "usual.py", scene, "out.tif", "auto"]
        measure(all_outputs(scene))  # Fills the caches.
        table(name, commands, rounds=5)


def start_up(folder):
    """The help, and the compiling that the first run does."""
    table("Start-up", {"segment --help": [SEGMENT, "--help"]}, rounds=5)
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        cold = measure(all_outputs(scenes.SMALL), environment)
        warm = measure(all_outputs(scenes.SMALL), environment)
    print(f"\nThe first run takes {cold.seconds - warm.seconds:.1f} s more than the second.")


def memory(folder):
    """Whether memory grows with the scene."""
    tile = scenes.standard(folder)["tile"]
    mosaic = scenes.mosaic(tile, across=5, down=2)
    commands = {"tile": all_outputs(tile), "ten tiles as one VRT": all_outputs(mosaic)}
    table("All outputs", commands, rounds=1)


def layouts(folder):
    """The same pixels stored in other ways, and scenes of many bands."""
    side = scenes.TILE_SIDE
    tile = scenes.standard(folder)["tile"]
    interleaved = scenes.write(folder / "interleaved.tif", side, range(4), interleave="band")
    band_files = scenes.band_files(folder / "bands")
    strips = scenes.write(folder / "strips.tif", side, range(4), **scenes.STRIPS)
    mask = scenes.write(folder / "mask.tif", 500, [0])
    commands = {
        "tiled": labels_only(tile),
        "band-interleaved": labels_only(interleaved),
        "band files": labels_only(band_files),
        "one-row strips": labels_only(strips),
        "tiled, with a mask of 0.2%": labels_only(tile, "--mask", mask),
    }
    table("The tile, --labels-only", commands)

    bands = scenes.sentinel2(folder / "sentinel2")
    beside_decoding("Sentinel-2, 10 bands", bands, bands.glob("*.tif"))
    cube = scenes.write(folder / "cube.tif", 2000, np.linspace(0, 5, 224), blockxsize=256, blockysize=256)
    beside_decoding("Cube, 2000 x 2000 x 224", cube, [cube])


def beside_decoding(title, scene, files):
    """Print a table of a scene's runs beside the mere decoding of its files."""
    commands = {
        "decode": decode(*files),
        "--labels-only": labels_only(scene),
        "all outputs": all_outputs(scene),
    }
    table(title, commands)


def downloads(folder):
    """The forms in which people get their scenes, each beside the decoding of its every block once."""
    for name, (scene, files) in formats.downloads(folder / "formats").items():
        table(name, {"decode": decode(*files), "--labels-only": labels_only(scene)}, rounds=1)


def jpeg2000(folder):
    """A full Sentinel-2 tile as ESA ships it."""
    bands = formats.jpeg2000_tile(folder / "jp2", scenes.standard(folder)["tile"])
    commands = {
        "decode": decode(*bands.iterdir()),
        "--labels-only": labels_only(bands),
        "--labels-only, zipped": labels_only(formats.zipped(bands)),
        "--labels-only --resolution 20": labels_only(bands, "--resolution", 20),
    }
    table("Ten JP2 bands", commands, rounds=1)


def network(folder):
    """The tile and a batch from a server that takes 60 ms for each request."""
    tile = scenes.standard(folder)["tile"]
    with served(folder) as (url, log):
        commands = {"on disk": labels_only(tile), "over HTTP": labels_only(f"{url}/{tile.name}")}
        table("The tile", commands, rounds=1)
        sent = [int(line) for line in log.read_text().split()]
        print(f"\n{len(sent)} requests fetched {sum(sent) / tile.stat().st_size:.2f} times the file.")
        table("The tile", commands)

    tiles = scenes.tiles(folder / "tiles_200", tile, 200)
    with served(tiles) as (url, log):
        listed = log.with_name("tiles.txt")
        listed.write_text("\n".join(f"{url}/{path.name}" for path in tiles.iterdir()))
        table("200 small tiles", {"on disk": labels_only(tiles), "over HTTP": labels_only(listed)}, rounds=1)


@contextmanager
def served(folder):
    """Serve a folder on loopback. Yield its URL, and a file that gets a line with the bytes of each answer."""
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "sent.log")
        server = subprocess.Popen([sys.executable, PEERS / "serve.py", folder, "60", log], stdout=subprocess.PIPE)
        try:
            yield server.stdout.readline().decode().strip(), log
        finally:
            server.terminate()


def indirect(folder):
    """The tile through a VRT of nine parts, and within boundaries of few and of many vertices."""
    tile = scenes.standard(folder)["tile"]
    vrt = formats.mosaic_with_nodata(folder / "nine_parts", tile)
    table("The tile", {"one file": labels_only(tile), "a VRT with nodata": labels_only(vrt)})
    commands = {}
    for vertices, holes in ((1000, 0), (300_000, 0), (1000, 50_000)):
        mask = formats.boundary(tile, vertices, holes)
        commands[f"{vertices:,} vertices, {holes:,} holes"] = labels_only(tile, "--mask", mask)
    table("The tile with --mask", commands)


def slow_rules(folder):
    """The algorithms whose rules compare each pixel with a sample."""
    tile = scenes.standard(folder)["tile"]
    commands = {name: labels_only(tile, "--algorithm", name) for name in ("gak", "gaps", "average")}
    table("The tile, --labels-only", commands, rounds=1)


def extremes(folder):
    """Options at their limits."""
    medium = scenes.standard(folder)["medium"]
    commands = {"defaults": labels_only(medium)}
    for option in EXTREME_OPTIONS:
        commands[option] = labels_only(medium, *option.split())
    table("The medium scene", commands, rounds=1)


def finishing(folder):
    """What each finishing option adds, and an assessment."""
    tile = scenes.standard(folder)["tile"]
    commands = {"all outputs": all_outputs(tile)}
    for option in FINISHING_OPTIONS:
        commands[option] = all_outputs(tile, *option.split())

    maps = []
    for k in (8, 5):
        output = folder / f"k{k}"
        subprocess.run(labels_only(tile, "-k", str(k), "--overwrite", "-o", output), check=True)
        maps.append(output / "tile_labels.tif")
    commands["assess, against a full raster"] = [SEGMENT, "assess", *maps]
    table("The tile", commands)


def teaching(folder):
    """Asking, teaching and splitting beside a plain run, and a taught model beside a random forest."""
    standard = scenes.standard(folder)
    medium = standard["medium"]
    model, answers = lesson(medium, 30)
    commands = {
        "a plain run": [SEGMENT, medium, "-q"],
        "ask": [SEGMENT, "ask", model, medium, "-q"],
        "teach": [SEGMENT, "teach", model, medium, answers, "-q"],
        "split": [SEGMENT, "split", model, medium, "--class", 2, "-q"],
    }
    measure(commands["teach"])  # Fills the caches.
    table("The medium scene", commands)

    tile = standard["tile"]
    model, answers = lesson(tile, 300)
    taught = model.with_name("taught")
    subprocess.run(
        [SEGMENT, "teach", model, tile, answers, "-q", "--labels-only", "--overwrite", "-o", taught], check=True
    )
    commands = {
        "apply, taught": [SEGMENT, "apply", taught / model.name, tile, "-q", "--labels-only"],
        "teach": [SEGMENT, "teach", model, tile, answers, "-q", "--labels-only"],
        "forest.py": [sys.executable, PEERS / "forest.py", tile, answers, "out.tif"],
    }
    table("The tile, 300 answers", commands)


def lesson(scene, count):
    """The files of a scene's model and of some answers, which are its own six classes at random points."""
    import segment

    result = segment.run(scene, k=6, labels_only=True, output=scene.with_suffix(".lesson"), overwrite=True)
    model = Path(result.outputs["model"])
    answers = model.with_name("answers.csv")
    rows = ["x,y,class"]
    for point in segment.check_points(result, n=count).points:
        rows.append(f"{point.x},{point.y},{result.labels[point.row, point.column]}")
    answers.write_text("\n".join(rows))
    return model, answers


def mosaic(folder):
    """Four overlapping tiles as one area, beside the batch of them."""
    tiles = scenes.shifted_tiles(folder / "four_tiles", scenes.standard(folder)["tile"])
    table("Four tiles, --labels-only", {"the batch": labels_only(tiles), "--mosaic": labels_only(tiles, "--mosaic")})


def change(folder):
    """Two dates compared, beside a plain run on one."""
    standard = scenes.standard(folder)
    for name in ("medium", "tile"):
        scene = standard[name]
        commands = {
            "a plain run": all_outputs(scene),
            "change": [SEGMENT, "change", scene, scenes.later_date(scene), "-q"],
        }
        table(f"The {name} scene", commands)


def composite(folder):
    """The median of ten cloudy dates of a tile, beside their decoding and beside odc-stac."""
    items = scenes.cloudy_dates(folder / "dates", 10)
    commands = {
        "decode": decode(*items.parent.glob("date_*/*.tif")),
        "--mosaic --labels-only": labels_only(items, "--mosaic"),
        "odc-stac, load and median only": [sys.executable, PEERS / "odc_median.py", items],
    }
    table("Ten dates", commands)


def batch(folder):
    """Many small tiles, beside one scene of as many pixels and beside the expert on each."""
    tile = scenes.standard(folder)["tile"]
    thousand = scenes.tiles(folder / "tiles_1000", tile, 1000)
    ten_thousand = scenes.tiles(folder / "tiles_10000", tile, 10_000)
    same_pixels = scenes.write(folder / "same.tif", 8095, range(4))
    commands = {
        "one scene of the same pixels": labels_only(same_pixels),
        "1,000 tiles": labels_only(thousand),
        "1,000 tiles with overlays": all_outputs(thousand),
    }
    seconds = table("Batch, --labels-only", commands)

    some_tiles = [thousand / f"tile_{number}.tif" for number in range(50)]
    each = statistics.mean(measure(expert(path, 8)).seconds for path in some_tiles)
    ratio = 1000 * each / seconds["1,000 tiles"]
    print(f"\nexpert.py 8 takes {each:.2f} s a tile: {ratio:.0f} times as long.")

    commands = {"1,000 tiles": labels_only(thousand), "10,000 tiles": labels_only(ten_thousand)}
    table("Ten times the tiles", commands, rounds=1)


def dask(folder):
    """One Dask worker beside two."""
    tile = scenes.standard(folder)["tile"]
    large = folder / "large_tiles"
    large.mkdir(exist_ok=True)
    for number in range(6):
        link = large / f"{number}.tif"
        if not link.exists():
            link.hardlink_to(tile)
    small = scenes.tiles(folder / "tiles_1000", tile, 1000)

    for title, tiles in {"6 full tiles": large, "1,000 small tiles": small}.items():
        commands = {}
        for workers in (1, 2):
            commands[f"Dask workers: {workers}"] = labels_only(tiles, "--scheduler", "local", "--threads", workers)
        table(title, commands, rounds=1)


def wide(folder):
    """Each feature on scenes that nothing was tuned to, beside the expert on the same scene."""
    for number, (name, variant) in enumerate(WIDE_SCENES.items()):
        for side in (500, 6000):
            scene = scenes.write(folder / f"wide_{number}_{side}.tif", side, **variant)
            measure(labels_only(scene))  # Fills the caches.
            commands = {"expert.py auto": expert(scene), "--labels-only": labels_only(scene)}
            table(f"{name}, {side} px", commands, rounds=2)

    for name in ("small", "medium"):
        scene = scenes.standard(folder)[name]
        commands = {
            "expert.py auto": expert(scene),
            "expert.py 50": expert(scene, 50),
            "--labels-only": labels_only(scene),
        }
        for option in WIDE_OPTIONS:
            commands[option] = labels_only(scene, *option.split())
        table(f"Features, {name}", commands, rounds=1)


def api(folder):
    """`segment.run` on an array in a warm process, beside a scikit-learn sweep."""
    import rasterio

    import segment

    print("\n| Warm process | scikit-learn, s | segment.run, s | Times faster |")
    print("|---|--:|--:|--:|")
    for name in ("small", "medium"):
        with rasterio.open(scenes.standard(folder)[name]) as dataset:
            array = dataset.read()
        their_runs = []
        our_runs = []
        for _ in range(6):
            their_runs.append(seconds_of(scikit_learn_sweep, array))
            our_runs.append(seconds_of(segment.run, array, k="2-16"))
        # The first round warms both up.
        theirs = statistics.median(their_runs[1:])
        ours = statistics.median(our_runs[1:])
        print(f"| {name} | {theirs:.2f} | {ours:.2f} | {theirs / ours:.1f} |")


def seconds_of(function, *arguments, **keywords):
    start = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - start


def scikit_learn_sweep(array):
    """Label an array by k-means on 100,000 pixels, with K chosen by Calinski-Harabasz."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import calinski_harabasz_score

    pixels = array.reshape(len(array), -1).T.astype("float32", order="C")
    picked = np.random.default_rng(0).choice(len(pixels), 100_000, replace=False)
    sample = pixels[picked]
    fits = (KMeans(k, random_state=0).fit(sample) for k in range(2, 17))
    best = max(fits, key=lambda fit: calinski_harabasz_score(sample, fit.labels_))
    return best.predict(pixels)


SUITES = {
    suite.__name__: suite
    for suite in (
        main_job,
        start_up,
        memory,
        layouts,
        downloads,
        jpeg2000,
        network,
        indirect,
        slow_rules,
        extremes,
        finishing,
        teaching,
        mosaic,
        composite,
        change,
        batch,
        dask,
        wide,
        api,
    )
}


def main(arguments):
    usage = f"{__doc__}\nSuites: {', '.join(SUITES)}"
    if not arguments:
        sys.exit(usage)
    folder, *names = arguments
    if any(name not in SUITES for name in names):
        sys.exit(usage)
    for name in names or SUITES:
        SUITES[name](Path(folder).resolve())


if __name__ == "__main__":
    main(sys.argv[1:])

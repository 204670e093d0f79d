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
from pathlib import Path

import numpy as np
import scenes

PEERS = Path(__file__).parent / "peers"
REPEATED_SECONDS = 10  # A command that takes longer runs once.
SEGMENT = Path(sys.executable).with_name("segment")
# A child's peak memory starts from its parent's, so a small process of its own does the measuring.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def measure(command, environment=None):
    with tempfile.TemporaryDirectory() as scratch:
        ran = subprocess.run(
            [sys.executable, "-c", MEASURE, *map(str, command)],
            cwd=scratch,
            env=environment,
            capture_output=True,
            text=True,
        )
    if ran.returncode:
        sys.exit(ran.stderr)
    return tuple(map(float, ran.stdout.split()))


def table(title, commands, rounds=3):
    """Print each command's seconds, its ratio to the first, and its peak memory."""
    runs = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            if not runs[name] or runs[name][0][0] < REPEATED_SECONDS:
                runs[name].append(measure(command))
    seconds = {name: statistics.median(run[0] for run in own) for name, own in runs.items()}
    print(f"\n| {title} | Seconds | Ratio | Peak MiB |\n|---|--:|--:|--:|")
    for name, own in runs.items():
        ratio = seconds[name] / next(iter(seconds.values()))
        print(f"| {name} | {seconds[name]:.2f} | {ratio:.2f} | {max(run[1] for run in own):.0f} |", flush=True)
    return seconds


def ours(scene, *words):
    return [SEGMENT, scene, "-q", "-k", "2-16", *words]


def labels(scene, *words):
    return ours(scene, "--labels-only", *words)


def expert(scene, choice="auto"):
    return [sys.executable, PEERS / "expert.py", scene, "out.tif", choice]


def decode(*paths):
    return [sys.executable, PEERS / "decode.py", *paths]


def main_job(folder):
    for name, scene in scenes.standard(folder).items():
        commands = {"expert.py auto": expert(scene), "floor": expert(scene, "floor")}
        commands |= {"--labels-only": labels(scene), "all outputs": ours(scene)}
        measure(commands["all outputs"])
        if name == "tile" and shutil.which("grass"):
            commands["GRASS, K = 8"] = [PEERS / "grass.sh", scene, "out.tif", 8]
        if name == "small":
            commands["usual.py auto"] = [sys.executable, PEERS / "usual.py", scene, "out.tif", "auto"]
        table(name, commands, 5)


def start_up(folder):
    table("Start-up", {"segment --help": [SEGMENT, "--help"]}, 5)
    with tempfile.TemporaryDirectory() as cache:
        cold, warm = (measure(ours(scenes.SMALL), os.environ | {"NUMBA_CACHE_DIR": cache})[0] for _ in range(2))
    print(f"\nThe first run takes {cold - warm:.1f} s more than the second.")


def memory(folder):
    tile = scenes.standard(folder)["tile"]
    table("All outputs", {"tile": ours(tile), "ten tiles as one VRT": ours(scenes.mosaic(tile, 5, 2))}, 1)


def layouts(folder):
    side, tile = scenes.TILE_SIDE, scenes.standard(folder)["tile"]
    commands = {
        "tiled": labels(tile),
        "band-interleaved": labels(scenes.write(folder / "interleaved.tif", side, range(4), interleave="band")),
        "band files": labels(scenes.band_files(folder / "bands")),
        "one-row strips": labels(scenes.write(folder / "strips.tif", side, range(4), **scenes.STRIPS)),
        "tiled, with a mask of 0.2%": labels(tile, "--mask", scenes.write(folder / "mask.tif", 500, [0])),
    }
    table("The tile, --labels-only", commands)
    bands = scenes.sentinel2(folder / "sentinel2")
    table(
        "Sentinel-2, 10 bands",
        {"decode": decode(*bands.glob("*.tif")), "--labels-only": labels(bands), "all outputs": ours(bands)},
    )
    cube = scenes.write(folder / "cube.tif", 2000, np.linspace(0, 5, 224), blockxsize=256, blockysize=256)
    table("Cube, 2000 x 2000 x 224", {"decode": decode(cube), "--labels-only": labels(cube), "all outputs": ours(cube)})


def finishing(folder):
    tile = scenes.standard(folder)["tile"]
    commands = {"all outputs": ours(tile)}
    commands |= {" ".join(words): ours(tile, *words) for words in (["--sieve", "10"], ["--confidence"], ["--cog"])}
    for k in (5, 8):
        subprocess.run([*labels(tile, "-k", str(k), "--overwrite", "-o"), folder / f"k{k}"], check=True)
    commands["assess, against a full raster"] = [
        SEGMENT,
        "assess",
        *(folder / f"k{k}" / "tile_labels.tif" for k in (8, 5)),
    ]
    table("The tile", commands)


def batch(folder):
    tile = scenes.standard(folder)["tile"]
    thousand, many = (scenes.tiles(folder / f"tiles_{count}", tile, count) for count in (1000, 10_000))
    commands = {
        "one scene of the same pixels": labels(scenes.write(folder / "same.tif", 8095, range(4))),
        "1,000 tiles": labels(thousand),
        "1,000 tiles with overlays": ours(thousand),
    }
    seconds = table("Batch, --labels-only", commands)
    each = sum(measure(expert(thousand / f"tile_{at}.tif", 8))[0] for at in range(50)) / 50
    print(f"\nexpert.py 8 takes {each:.2f} s a tile: {1000 * each / seconds['1,000 tiles']:.0f} times as long.")
    table("Ten times the tiles", {"1,000 tiles": labels(thousand), "10,000 tiles": labels(many)}, 1)


def dask(folder):
    tile = scenes.standard(folder)["tile"]
    large = folder / "large_tiles"
    large.mkdir(exist_ok=True)
    for at in range(6):
        if not (large / f"{at}.tif").exists():
            os.link(tile, large / f"{at}.tif")
    for title, tiles in (
        ("6 full tiles", large),
        ("1,000 small tiles", scenes.tiles(folder / "tiles_1000", tile, 1000)),
    ):
        table(
            title,
            {f"Dask workers: {count}": labels(tiles, "--scheduler", "local", "--threads", count) for count in (1, 2)},
            1,
        )


def wide(folder):
    """Each feature on scenes that nothing was tuned to, beside the expert on the same scene."""
    variants = {
        "1 band, uint8": {"bands": [3], "dtype": "uint8"},
        "3 bands, uint8": {"bands": [2, 1, 0], "dtype": "uint8"},
        "10 bands, float32": {"bands": np.linspace(0, 5, 10), "dtype": "float32"},
        "4 bands, 97% nodata": {"bands": range(4), "valid_share": 0.03},
    }
    for at, (name, variant) in enumerate(variants.items()):
        for side in (500, 6000):
            scene = scenes.write(folder / f"wide_{at}_{side}.tif", side, **variant)
            measure(labels(scene))
            table(f"{name}, {side} px", {"expert.py auto": expert(scene), "--labels-only": labels(scene)}, 2)
    for name, scene in list(scenes.standard(folder).items())[:2]:
        features = [("--index", index) for index in ("ps", "i", "fvq", "xb", "hcvi")]
        features += [("--algorithm", algorithm) for algorithm in ("gaps", "fuzzy", "average", "auto")]
        features += [
            ("--paper",),
            ("-k", "2"),
            ("-k", "50"),
            ("--sieve", "10"),
            ("--confidence",),
            ("--cog",),
            ("--polygons",),
        ]
        commands = {"expert.py auto": expert(scene), "expert.py 50": expert(scene, 50), "--labels-only": labels(scene)}
        table(f"Features, {name}", commands | {" ".join(words): labels(scene, *words) for words in features}, 1)


def api(folder):
    import rasterio
    from sklearn.cluster import KMeans
    from sklearn.metrics import calinski_harabasz_score

    import segment

    def sweep(array):
        pixels = array.reshape(len(array), -1).T.astype("float32", order="C")
        sample = pixels[np.random.default_rng(0).choice(len(pixels), 100_000, replace=False)]
        fits = (KMeans(k, random_state=0).fit(sample) for k in range(2, 17))
        return max(fits, key=lambda fit: calinski_harabasz_score(sample, fit.labels_)).predict(pixels)

    print("\n| Warm process | scikit-learn, s | segment.run, s | Times faster |\n|---|--:|--:|--:|")
    for name, path in list(scenes.standard(folder).items())[:2]:
        with rasterio.open(path) as dataset:
            array = dataset.read()
        seconds = np.zeros((6, 2))
        for row, column in np.ndindex(seconds.shape):
            start = time.perf_counter()
            segment.run(array, k="2-16") if column else sweep(array)
            seconds[row, column] = time.perf_counter() - start
        theirs, own = np.median(seconds[1:], axis=0)
        print(f"| {name} | {theirs:.2f} | {own:.2f} | {theirs / own:.1f} |")


SUITES = {suite.__name__: suite for suite in (main_job, start_up, memory, layouts, finishing, batch, dask, wide, api)}

if __name__ == "__main__":
    if len(sys.argv) < 2 or set(sys.argv[2:]) - set(SUITES):
        sys.exit(f"{__doc__}\nSuites: {', '.join(SUITES)}")
    for suite in sys.argv[2:] or SUITES:
        SUITES[suite](Path(sys.argv[1]).resolve())

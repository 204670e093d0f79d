"""How distinct the colours of a legend are, and which colours water and forest get.

Usage: python benchmarks/colors.py SCENE_FOLDER...
Each folder holds scene.tif, truth.tif and classes.json.
"""

import json
import sys
import warnings
from collections import Counter, defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np
import rasterio
from skimage.color import deltaE_ciede2000, lab2lch, rgb2lab

import segment

KS = {"default": {}, "12": {"k": 12}, "20": {"k": 20}}
COVERS = {"water": "water", "forest": "forest", "tree": "forest"}  # by a word in the reference's name
FEWEST_REFERENCE_PIXELS = 5
GREY_CHROMA = 8
HUES = {100: "earth", 180: "green", 305: "blue", 360: "purple"}  # by the CIELAB hue at which each ends


def hue_name(lab):
    _, chroma, hue = lab2lch(lab)
    if chroma < GREY_CHROMA:
        return "grey"
    return next(name for end, name in HUES.items() if np.degrees(hue) <= end)


def cover_of(own, names):
    """Water or forest, if most of a class's reference pixels are of that."""
    counts = np.bincount(own, minlength=1)
    if len(own) < FEWEST_REFERENCE_PIXELS or counts.max() <= len(own) / 2:
        return None
    name = names[str(counts.argmax())].lower()
    return next((cover for word, cover in COVERS.items() if word in name), None)


def main(folders):
    least = defaultdict(list)
    cases = defaultdict(Counter)
    for folder in folders:
        names = json.loads((folder / "classes.json").read_text())
        with rasterio.open(folder / "truth.tif") as dataset:
            truth = dataset.read(1)
        for title, options in KS.items():
            result = segment.run(folder / "scene.tif", **options)
            colors = rgb2lab(np.array([entry.rgb for entry in result.model.classes]) / 255)
            least[title].append(min(deltaE_ciede2000(*pair) for pair in combinations(colors, 2)))
            for value, color in enumerate(colors, start=1):
                cover = cover_of(truth[(result.labels == value) & (truth > 0)], names)
                if cover:
                    cases[cover][hue_name(color)] += 1

    print("| K | Median scene | Worst scene |\n|---|--:|--:|")
    for title, differences in least.items():
        print(f"| {title} | {np.median(differences):.1f} | {min(differences):.1f} |")
    print("\n| Reference | Cases | Colours |\n|---|--:|---|")
    for cover, hues in sorted(cases.items()):
        shown = ", ".join(f"{count} {hue}" for hue, count in hues.most_common())
        print(f"| {cover} | {hues.total()} | {shown} |")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)
    main([Path(argument) for argument in sys.argv[1:]])

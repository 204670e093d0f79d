"""Label a scene by a random forest on its bands, block by block on two threads: forest.py SCENE POINTS OUT

POINTS is a table with the columns x, y and class.
"""

import csv
import sys

import numpy as np
import rasterio
from sklearn.ensemble import RandomForestClassifier

THREADS = 2

scene_path, points_path, out_path = sys.argv[1:]
with open(points_path, newline="") as file:
    points = list(csv.DictReader(file))
_, classes = np.unique([point["class"] for point in points], return_inverse=True)

with rasterio.open(scene_path) as scene:
    samples = list(scene.sample((float(point["x"]), float(point["y"])) for point in points))
    forest = RandomForestClassifier(random_state=0, n_jobs=THREADS).fit(samples, classes + 1)
    profile = scene.profile | {"count": 1, "dtype": "uint8", "nodata": 0}
    with rasterio.open(out_path, "w", **profile) as out:
        for _, window in scene.block_windows(1):
            values = scene.read(window=window, out_dtype="float32")
            labels = forest.predict(values.reshape(scene.count, -1).T)
            out.write(labels.astype("uint8").reshape(values.shape[1:]), 1, window=window)

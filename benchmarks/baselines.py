"""What users would run instead, as functions from a labelled scene's folder and a seed to a map."""

import shutil
import subprocess
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import rasterio
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture

KS = range(2, 13)
SAMPLE = 10_000
SILHOUETTE_SAMPLE = 3000
COMPONENTS = 10
GRASS_SCRIPT = Path(__file__).resolve().parent / "peers" / "grass.sh"


@cache
def truth_of(scene):
    with rasterio.open(scene / "truth.tif") as dataset:
        return dataset.read(1)


@cache
def pixels_of(scene):
    """The valid pixels as rows, without empty bands, and where they are."""
    with rasterio.open(scene / "scene.tif") as dataset:
        values = np.ma.masked_invalid(dataset.read(masked=True).astype("float32"))
    values = values[~values.mask.all(axis=(1, 2))]
    valid = ~values.mask.any(axis=0)
    return np.ascontiguousarray(values.data[:, valid].T), valid


def true_k(scene):
    return np.count_nonzero(np.unique(truth_of(scene)))


def scikit_learn(scene, seed, fit, standardise=True):
    """Fit an estimator on a sample, and label every pixel with it."""
    pixels, valid = pixels_of(scene)
    if standardise:
        pixels = (pixels - pixels.mean(axis=0)) / np.maximum(pixels.std(axis=0), 1e-9)
        if pixels.shape[1] > 12:
            pixels = PCA(COMPONENTS, random_state=0).fit_transform(pixels)
    sample = np.random.default_rng(seed).permutation(pixels)[:SAMPLE]
    labels = np.zeros(valid.shape, int)
    labels[valid] = fit(sample, seed, scene).predict(pixels) + 1
    return labels


def best_kmeans(index, X, seed, scene):
    fits = (KMeans(k, random_state=seed).fit(X) for k in KS)
    return max(fits, key=lambda fit: index(X, fit.labels_))


def best_mixture(X, seed, scene):
    X = X.astype(float)
    fits = (GaussianMixture(k, random_state=seed).fit(X) for k in KS)
    return min(fits, key=lambda fit: fit.bic(X))


def kmeans_told_k(X, seed, scene):
    return KMeans(true_k(scene), n_init=5, random_state=seed).fit(X)


@cache
def grass(scene):
    """i.cluster has no seed. It gets the bands that are not empty, or ten components of many."""
    pixels, valid = pixels_of(scene)
    if pixels.shape[1] > 20:
        pixels = PCA(COMPONENTS, random_state=0).fit_transform(pixels)
    if pixels.max() < 2:
        pixels = pixels * 1000
    values = np.full((pixels.shape[1], *valid.shape), np.nan, "float32")
    values[:, valid] = pixels.T

    count, height, width = values.shape
    profile = {"count": count, "height": height, "width": width, "dtype": "float32", "nodata": np.nan}
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(1, 0, 0, 0, -1, 0)}
    with tempfile.TemporaryDirectory() as scratch:
        with rasterio.open(f"{scratch}/in.tif", "w", **profile, **place) as dataset:
            dataset.write(values)
        command = [GRASS_SCRIPT, "in.tif", "out.tif", str(true_k(scene))]
        subprocess.run(command, cwd=scratch, check=True, capture_output=True)
        with rasterio.open(f"{scratch}/out.tif") as dataset:
            return dataset.read(1, masked=True).filled(0)


def silhouette(X, labels):
    """On a part of the sample, which is in random order. A cluster of a few outliers may be absent from it."""
    if len(set(labels[:SILHOUETTE_SAMPLE])) < 2:
        return -1.0
    return metrics.silhouette_score(X[:SILHOUETTE_SAMPLE], labels[:SILHOUETTE_SAMPLE])


by_silhouette = partial(best_kmeans, silhouette)
by_calinski = partial(best_kmeans, metrics.calinski_harabasz_score)

BASELINES = {
    "raw k-means, silhouette (the usual script)": partial(scikit_learn, fit=by_silhouette, standardise=False),
    "standardised k-means, Calinski-Harabasz": partial(scikit_learn, fit=by_calinski),
    "Gaussian mixture, BIC": partial(scikit_learn, fit=best_mixture),
    "standardised k-means, told the true K": partial(scikit_learn, fit=kmeans_told_k),
}
if shutil.which("grass"):
    BASELINES["GRASS, told the true K"] = lambda scene, seed: grass(scene)

"""The features of chosen pixels, exactly as labelling will see them, however wide the recipe looks."""

from collections import defaultdict

import numpy as np

from segment.base.window import Window
from segment.base.workers import Map
from segment.features.chain import FeatureChain
from segment.model.recipe import Recipe
from segment.scenes.halo import read_with_halo
from segment.scenes.scene import Scene

_BLOCK_SIDE = 512


def features_at(scene: Scene, recipe: Recipe, rows: np.ndarray, columns: np.ndarray, map: Map) -> np.ndarray:
    """The (features, pixels) at these places of a scene. Only the blocks that hold them are read, with their halos."""
    chain = FeatureChain(recipe, scene.info.scales, scene.info.offsets)

    def features_of(members: list[int]) -> np.ndarray:
        own_rows = rows[members]
        own_columns = columns[members]
        window = Window(
            top=int(own_rows.min()),
            bottom=int(own_rows.max()) + 1,
            left=int(own_columns.min()),
            right=int(own_columns.max()) + 1,
        )
        features = chain(read_with_halo(scene, window, recipe.halo), window)
        return features[:, own_rows - window.top, own_columns - window.left]

    by_block = defaultdict(list)
    for at, block in enumerate(zip(rows // _BLOCK_SIDE, columns // _BLOCK_SIDE, strict=True)):
        by_block[block].append(at)

    found = np.empty((recipe.feature_count, len(rows)), np.float32)
    for members, features in zip(by_block.values(), map(features_of, by_block.values()), strict=True):
        found[:, members] = features
    return found

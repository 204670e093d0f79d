"""Random bits that depend only on a number, such as a pixel's place."""

import numpy as np


def scrambled(numbers: np.ndarray) -> np.ndarray:
    """63 bits for each number that look random, by the mixing steps of the SplitMix64 generator."""
    bits = numbers.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ bits >> np.uint64(31)) >> np.uint64(1)).astype(np.int64)


def place_keys(seed: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A random key from 0 to 1 for each of some pixels, which depends only on the seed and its place."""
    return scrambled(scrambled(np.array([seed])) + (rows << 32 | columns)) / 2**63

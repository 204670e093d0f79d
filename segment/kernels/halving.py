"""Halve an image in a way that keeps thin lines, and bring segments of the half back to every pixel."""

import numpy as np

from segment.kernels import kernel


@kernel(inline=True)
def _distance(image: np.ndarray, row: int, column: int, point: np.ndarray) -> float:
    """The squared distance from a pixel of (features, rows, columns) to a point."""
    total = 0.0
    for feature in range(len(point)):
        total += (image[feature, row, column] - point[feature]) ** 2
    return total


@kernel()
def pick_outstanding(image: np.ndarray, valid: np.ndarray, half: np.ndarray) -> None:
    """Give each pixel of `half` the valid one of its 2 x 2 pixels that lies furthest from the mean of the 4 x 4.

    `image` is (features, rows, columns), and `half` is (rows, columns, features). With none valid, it stays as it is.
    """
    feature_count, height, width = image.shape
    mean = np.empty(feature_count)
    for top in range(0, height, 2):
        for left in range(0, width, 2):
            mean[:] = 0
            count = 0
            for row in range(max(top - 1, 0), min(top + 3, height)):
                for column in range(max(left - 1, 0), min(left + 3, width)):
                    if valid[row, column]:
                        count += 1
                        for feature in range(feature_count):
                            mean[feature] += image[feature, row, column]
            for feature in range(feature_count):
                mean[feature] /= max(count, 1)

            furthest = -1.0
            for row in range(top, min(top + 2, height)):
                for column in range(left, min(left + 2, width)):
                    distance = _distance(image, row, column, mean)
                    if valid[row, column] and distance > furthest:
                        furthest = distance
                        for feature in range(feature_count):
                            half[top // 2, left // 2, feature] = image[feature, row, column]


@kernel()
def spread_segments(image: np.ndarray, half: np.ndarray, half_segments: np.ndarray, segments: np.ndarray) -> None:
    """Give each pixel of `image` the segment of the likest of the 3 x 3 pixels of `half` around it."""
    half_height, half_width = half_segments.shape
    height, width = segments.shape
    for row in range(height):
        for column in range(width):
            segment = half_segments[row // 2, column // 2]
            least = _distance(image, row, column, half[row // 2, column // 2])  # Its own wins a tie.
            for half_row in range(max(row // 2 - 1, 0), min(row // 2 + 2, half_height)):
                for half_column in range(max(column // 2 - 1, 0), min(column // 2 + 2, half_width)):
                    distance = _distance(image, row, column, half[half_row, half_column])
                    if distance < least:
                        least = distance
                        segment = half_segments[half_row, half_column]
            segments[row, column] = segment

"""The generalised distance transform under a Gaussian of any tilt, cut off at zero.

    D(p) = max(0, max over q of gain(q) - (q - p - mean)' covariance^-1 (q - p - mean) / 2)

Felzenszwalb and Huttenlocher's two passes along the axes are wrong for a tilted covariance. Here the cut-off does
the work instead: a gain g reaches only the ellipse where the penalty is below g, so the time is linear in the area.
"""

import numpy as np

from cuefusion.api import Array, compiled

_RUN = 256


@compiled
def add_transform(total: Array, gains: Array, mean: Array, covariance: Array) -> None:
    """Add D to `total`. Both are (rows, columns), and `mean` is (x, y)."""
    height, width = gains.shape
    top = _largest(gains.ravel())
    if top <= 0:
        return
    whole_x, whole_y = round(mean[0]), round(mean[1])
    rest_x, rest_y = mean[0] - whole_x, mean[1] - whole_y
    shear = covariance[0, 1] / covariance[1, 1]
    variance_x, variance_y = covariance[0, 0] - shear * covariance[0, 1], covariance[1, 1]
    # With margins as wide as the reach, the rows can be treated as one, and an offset is a shift along it.
    margin_x = min(int(np.sqrt(2 * top * covariance[0, 0]) + 0.5), width + abs(whole_x))
    margin_y = min(int(np.sqrt(2 * top * variance_y) + 0.5), height + abs(whole_y))
    stride = width + 2 * margin_x
    sources = np.zeros(height * stride, np.float32)
    for y in range(height):
        source_row, gain_row = sources[y * stride :], gains[y]
        for x in range(width):
            source_row[x] = gain_row[x]
    best = np.zeros((height + 2 * margin_y + 1) * stride, np.float32)
    for start in range(0, len(sources), _RUN):
        run = sources[start : start + _RUN]
        limit = 2 * _largest(run)
        for dy in range(-margin_y, margin_y + 1):
            spent = (dy - rest_y) ** 2 / variance_y
            if spent < limit:
                centre, reach = rest_x + shear * (dy - rest_y), np.sqrt((limit - spent) * variance_x)
                for dx in range(max(int(np.ceil(centre - reach)), -margin_x), min(int(centre + reach), margin_x) + 1):
                    penalty = np.float32((spent + (dx - centre) ** 2 / variance_x) / 2)
                    first = np.uint64(start + (margin_y - dy) * stride + margin_x - dx)
                    for i in range(np.uint64(len(run))):
                        best[first + i] = max(best[first + i], run[i] - penalty)
    left, right = max(-whole_x - margin_x, 0), min(width + margin_x - whole_x, width)
    for y in range(max(-whole_y - margin_y, 0), min(height + margin_y - whole_y, height)):
        total_row, best_row = total[y, left:], best[(y + whole_y + margin_y) * stride + left + whole_x + margin_x :]
        for x in range(right - left):
            total_row[x] += best_row[x]


@compiled
def best_source(gains: Array, x: int, y: int, mean: Array, covariance: Array) -> tuple[int, int, float]:
    """The q that attains D at p = (x, y), and D. Where D is 0, q is the position nearest to p + mean."""
    centre_x, centre_y = x + mean[0], y + mean[1]
    shear = covariance[0, 1] / covariance[1, 1]
    variance_x, variance_y = covariance[0, 0] - shear * covariance[0, 1], covariance[1, 1]
    limit = 2 * _largest(gains.ravel())
    reach_x, reach_y = np.sqrt(limit * covariance[0, 0]), np.sqrt(limit * variance_y)
    best = round(centre_x), round(centre_y), 0.0
    for row in range(max(int(centre_y - reach_y), 0), min(int(centre_y + reach_y) + 1, gains.shape[0])):
        for column in range(max(int(centre_x - reach_x), 0), min(int(centre_x + reach_x) + 1, gains.shape[1])):
            dx, dy = column - centre_x, row - centre_y
            value = gains[row, column] - ((dx - shear * dy) ** 2 / variance_x + dy**2 / variance_y) / 2
            if value > best[2]:
                best = column, row, value
    return best


@compiled
def _largest(values: Array) -> float:
    """The largest of some float32 values, or 0."""
    # Positive floats are ordered as their bits are, and only a maximum of integers vectorises.
    bits, top = values.view(np.int32), np.int32(0)
    for i in range(len(bits)):
        top = max(top, bits[i])
    return float(np.int32(top).view(np.float32))

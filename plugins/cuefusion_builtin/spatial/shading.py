"""Worthington and Hancock's robust shape from shading. x is the column, y the row, and z points at the viewer."""

import cv2
import numpy as np

from cuefusion.api import Array, compiled

_ONE, _TINY = np.float32(1), np.float32(1e-20)
# tanh(z) / z as a ratio of cubics in z^2, from Lambert's continued fraction.
_P0, _P1, _P2, _Q1, _Q2, _Q3 = np.array([135135, 17325, 378, 62370, 3150, 28], dtype=np.float32)


def estimate_light(grey: Array, mask: Array) -> tuple[Array, float]:
    """The unit direction of the light, and the albedo, if `mask` outlines a convex matte object.

    The tilt is that of the mean gradient. The slant t is the one at which a sphere has the same ratio of its mean
    brightness, 2 ((pi - t) cos t + sin t) / (3 pi), to its root mean square, (1 + cos t) / sqrt(8).
    """
    values = grey[mask].astype(np.float64)
    if not values.any():
        return np.array([0.0, 0.0, 1.0]), 1.0
    inner = cv2.erode(mask.astype(np.uint8), np.ones((7, 7), np.uint8)).astype(bool)
    dx, dy = (slope[inner].sum() for slope in _gradient(grey))
    slants = np.linspace(np.pi / 2, 0, 181)
    means = 2 * ((np.pi - slants) * np.cos(slants) + np.sin(slants)) / (3 * np.pi)
    roots = (1 + np.cos(slants)) / np.sqrt(8)
    root = np.sqrt(np.mean(values**2))
    slant, tilt = np.interp(values.mean() / root, means / roots, slants), np.arctan2(dy, dx)
    light = np.array([np.sin(slant) * np.cos(tilt), np.sin(slant) * np.sin(tilt), np.cos(slant)])
    return light, float(root * np.sqrt(8) / (1 + np.cos(slant)))


def recover_normals(brightness: Array, light: Array, mask: Array | None, sigma: float, iterations: int) -> Array:
    """(height, width, 3) unit normals n, each with n . light equal to the `brightness`, which lies from 0 to 1.

    They start down the brightness gradient. Each step then turns a normal, on its cone about the light, towards its
    neighbours, which count less the more they differ from it: by tanh(z) / z, with z = pi |difference| / sigma.
    """
    # With the light as the third axis, a normal's third component is known and only the first two can turn.
    first = np.cross([0.0, 1.0, 0.0] if abs(light[1]) < 0.9 else [0.0, 0.0, 1.0], light)
    first /= np.linalg.norm(first)
    axes = np.array([first, np.cross(light, first), light], dtype=brightness.dtype)
    dx, dy = _gradient(cv2.GaussianBlur(brightness, (0, 0), 1))
    u, v = (-dx * axis[0] - dy * axis[1] for axis in axes[:2])
    counted = np.ones_like(brightness) if mask is None else mask.astype(brightness.dtype)
    u, v, cosines, counted = (np.pad(plane, 1) for plane in (u, v, brightness, counted))
    sharpness = brightness.dtype.type((np.pi / sigma) ** 2)
    _relax(u.ravel(), v.ravel(), cosines.ravel(), counted.ravel(), u.shape[1], sharpness, iterations)
    return cv2.transform(cv2.merge([u, v, cosines]), axes.T)[1:-1, 1:-1]


def shape_index(normals: Array, sigma: float) -> Array:
    """1 on a dome, 1/2 on a ridge, 0 on a saddle, -1/2 in a rut and -1 in a cup. A plane has none, and gets 0."""
    smooth = cv2.GaussianBlur(normals, (0, 0), sigma)
    (a, b), (c, d) = _gradient(smooth[..., 0]), _gradient(smooth[..., 1])
    mean, spread = a + d, np.sqrt(np.maximum((a - d) ** 2 + 4 * b * c, 0))
    return np.arctan2(mean, spread) * (np.abs(mean) + spread > 1e-5) * (2 / np.pi)


def _gradient(plane: Array) -> tuple[Array, Array]:
    return cv2.Sobel(plane, -1, 1, 0, scale=1 / 8), cv2.Sobel(plane, -1, 0, 1, scale=1 / 8)


@compiled
def _relax(u: Array, v: Array, cosines: Array, counted: Array, width: int, sharpness: float, iterations: int) -> None:
    """Smooth (u, v) in place. The arrays are flat, and have a border of one pixel that is not `counted`."""
    sines = np.sqrt(_ONE - cosines * cosines)
    sum_u, sum_v, weights = u.copy(), v.copy(), np.empty_like(u)
    u[:], v[:] = sines, 0
    _onto_cones(u, v, sum_u, sum_v, sines)
    for _ in range(iterations):
        sum_u[:], sum_v[:] = 0, 0
        for step in (1, width):
            _weigh(weights, u, v, cosines, counted, step, sharpness)
            for total, part in ((sum_u, u), (sum_v, v)):
                _add_products(total[:-step], weights, part[step:])
                _add_products(total[step:], weights, part)
        _onto_cones(u, v, sum_u, sum_v, sines)


@compiled
def _weigh(weights: Array, u: Array, v: Array, w: Array, counted: Array, step: int, sharpness: float) -> None:
    """The weight between each pixel and the one `step` further on."""
    next_u, next_v, next_w, next_counted = u[step:], v[step:], w[step:], counted[step:]
    for i in range(len(next_u)):
        du, dv, dw = u[i] - next_u[i], v[i] - next_v[i], w[i] - next_w[i]
        z2 = (du * du + dv * dv + dw * dw) * sharpness
        # The ratio is right to 1e-4 until tanh reaches 1, and unlike tanh it vectorises.
        ratio = (_P0 + z2 * (_P1 + z2 * (_P2 + z2))) / (_P0 + z2 * (_Q1 + z2 * (_Q2 + z2 * _Q3)))
        weights[i] = min(ratio, _ONE / np.sqrt(z2 + _TINY)) * counted[i] * next_counted[i]


@compiled
def _add_products(total: Array, first: Array, second: Array) -> None:
    for i in range(len(total)):
        total[i] += first[i] * second[i]


@compiled
def _onto_cones(u: Array, v: Array, towards_u: Array, towards_v: Array, sines: Array) -> None:
    """Turn each normal to the given direction, or leave it where that is zero."""
    for i in range(len(u)):
        squared = towards_u[i] * towards_u[i] + towards_v[i] * towards_v[i]
        factor = sines[i] / np.sqrt(max(squared, _TINY))
        old_u, old_v, new_u, new_v = u[i], v[i], towards_u[i] * factor, towards_v[i] * factor
        u[i] = new_u if squared > _TINY else old_u
        v[i] = new_v if squared > _TINY else old_v

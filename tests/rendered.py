"""Drawn objects in drawn clutter, whose true boxes are known."""

import cv2
import numpy as np

SIDE = 64
"""Of a training image."""
SIZE = 36
"""Of an object at scale 1."""


def clutter(rng, height=SIDE, width=SIDE):
    image = cv2.GaussianBlur(rng.normal(130, 150, (height, width)), (0, 0), 4).clip(0, 255).astype(np.uint8)
    for _ in range(height * width // 500):
        start = rng.integers((width, height))
        end = start + rng.integers(-14, 15, 2)
        cv2.line(image, start.tolist(), end.tolist(), int(rng.integers(256)), int(rng.integers(1, 3)), cv2.LINE_AA)
    return image


def _figure(label):
    """Grey levels and opacity, 100 pixels a side. The truck faces right, and the house is symmetric."""
    image = np.zeros((100, 100, 2), np.uint8)
    dark, light = (25, 255), (235, 255)
    if label == "truck":
        cv2.rectangle(image, (0, 5), (58, 72), light, -1)
        cv2.line(image, (8, 14), (50, 60), dark, 7)
        cv2.fillPoly(image, [np.array([(62, 30), (84, 30), (99, 55), (99, 75), (62, 75)])], dark)
        for centre in ((20, 82), (78, 82)):
            cv2.circle(image, centre, 17, dark, -1)
            cv2.circle(image, centre, 7, light, -1)
    else:
        cv2.fillPoly(image, [np.array([(50, 0), (99, 42), (0, 42)])], dark)
        cv2.rectangle(image, (10, 42), (89, 99), light, -1)
        for left, top, right, bottom in ((42, 62, 57, 99), (19, 52, 32, 68), (67, 52, 80, 68)):
            cv2.rectangle(image, (left, top), (right, bottom), dark, -1)
    return image


def paste(image, label, x, y, scale=1.0, mirrored=False):
    """Draw an object with its top left corner at (x, y), and return its box."""
    size = round(SIZE * scale)
    figure = cv2.resize(_figure(label), (size, size), interpolation=cv2.INTER_AREA)[:, :: -1 if mirrored else 1]
    under = image[y : y + size, x : x + size]
    under[:] = (figure[..., 0] + under * (1 - figure[..., 1] / 255)).clip(0, 255)
    return np.array([x, y, x + size, y + size])


def labelled_scenes(labels=("truck",), per_class=12, seed=0):
    """Images of each label, anywhere in the frame and facing either way, and as many of the background."""
    rng = np.random.default_rng(seed)
    names = np.repeat([*labels, "background"], per_class)
    images = [clutter(rng) for _ in names]
    for image, label in zip(images[:-per_class], names, strict=False):
        paste(image, label, *rng.integers(SIDE - SIZE, size=2), mirrored=rng.random() < 0.5)
    return images, names


def intersection_over_union(first, second):
    first, second = np.reshape(first, (2, 2)), np.reshape(second, (2, 2))
    shared = np.maximum(np.minimum(first[1], second[1]) - np.maximum(first[0], second[0]), 0).prod()
    return shared / (np.diff(first, axis=0).prod() + np.diff(second, axis=0).prod() - shared)

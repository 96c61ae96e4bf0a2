"""Finds the images in folders."""

from pathlib import Path

from cuefusion.errors import DataError

_EXTENSIONS = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".pgm", ".ppm"}


def images_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in _EXTENSIONS)


def read_class_folders(root: Path) -> tuple[list[Path], list[str]]:
    """Every image under `root`, labelled by the folder just below `root` that holds it."""
    found = [(path, folder.name) for folder in sorted(root.glob("*/")) for path in images_in(folder)]
    if not found:
        raise DataError(f"{root} needs a folder of images for each class, and has none.")
    return [path for path, _ in found], [label for _, label in found]

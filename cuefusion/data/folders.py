"""Finds the images in folders."""

import os
import unicodedata
import warnings
from collections.abc import Iterator
from pathlib import Path

from cuefusion.errors import DataError, listing

_DECODED = ".jpg .jpeg .jpe .jfif .png .apng .tif .tiff .bmp .dib .webp .gif .pgm .ppm .pbm .pnm .pam .pfm .avif .jp2"
# These are listed as samples too, so that each is reported as unreadable and no class shrinks unnoticed.
_NOT_DECODED = ".heic .heif .jxl .psd .svg .eps .ico .tga .pcx .exr .dcm .raw .dng .cr2 .cr3 .nef .arw .orf .raf .rw2"
IMAGE_SUFFIXES = frozenset(f"{_DECODED} {_NOT_DECODED}".split())
TABLES = (".csv", ".tsv", ".tab")
MATRICES = (".npz", ".mat")
_LITTER = {"thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "__macosx", "__pycache__", "@eadir", "$recycle.bin"}


def contents(folder: Path) -> tuple[list[Path], list[Path]]:
    """The subfolders and the files of a folder, in name order, without hidden ones or what systems leave behind."""
    try:
        with os.scandir(folder) as scan:
            entries = sorted(
                (entry.name, entry.is_dir())
                for entry in scan
                if not entry.name.startswith((".", "~$")) and entry.name.lower() not in _LITTER
            )
    except OSError as error:
        raise DataError(f"Cannot read {error.filename}: {error.strerror}.") from error
    subfolders = [folder / name for name, is_folder in entries if is_folder]
    return subfolders, [folder / name for name, is_folder in entries if not is_folder]


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def holds_images(folder: Path) -> bool:
    return any(map(is_image, _files_under(folder)))


def images_in(folder: Path) -> list[Path]:
    """Every image under a folder, at any depth and through links. Other files are named in a warning."""
    files = list(_files_under(folder))
    _report([path for path in files if not is_image(path)], "files are not images")
    return list(filter(is_image, files))


def read_class_folders(root: Path) -> tuple[list[Path], list[str]]:
    """Every image under `root`, labelled by the folder just below `root` that holds it."""
    folders, loose = contents(root)
    files = {folder: list(_files_under(folder, frozenset({root.resolve()}))) for folder in folders}
    images = {folder: list(filter(is_image, paths)) for folder, paths in files.items()}
    if not any(images.values()):
        raise DataError(f"{root} needs a folder of images for each class, and has none.")
    _report([path for paths in files.values() for path in paths if not is_image(path)], "files are not images")
    _report([folder for folder in folders if not images[folder]], "folders hold no images")
    _report(list(filter(is_image, loose)), "images are in no class's folder")
    # macOS stores an accent apart from its letter, which would make two classes of one name.
    labels = [unicodedata.normalize("NFC", folder.name) for folder, paths in images.items() for _ in paths]
    return [path for paths in images.values() for path in paths], labels


def check_listed(folder: Path, listed: list[Path], classes: set[str]) -> None:
    """Name the images of a folder that its table omits. Those in a class's folder may well have been meant."""
    known = set(map(os.path.realpath, listed))
    omitted = [path for path in _files_under(folder) if is_image(path) and os.path.realpath(path) not in known]
    if labelled := [path for path in omitted if classes.intersection(path.relative_to(folder).parts[:-1])]:
        raise DataError(
            f"The table in {folder} omits images that are in a class's folder: {listing(labelled)}. Give the table "
            "itself to use only those that it lists, or move it away to use them all."
        )
    _report(omitted, "images are not in the table")


def _files_under(folder: Path, enclosing: frozenset[Path] = frozenset()) -> Iterator[Path]:
    if (real := folder.resolve()) in enclosing:
        return  # A link that leads back up.
    subfolders, files = contents(folder)
    yield from files
    for subfolder in subfolders:
        yield from _files_under(subfolder, enclosing | {real})


def _report(left_out: list[Path], reason: str) -> None:
    if left_out:
        warnings.warn(f"These {reason}, and are left out: {listing(left_out)}.", stacklevel=3)

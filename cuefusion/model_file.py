"""Model files: one zip of `manifest.json` and `.npy` arrays."""

import json
import os
import tempfile
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import IO

import numpy as np

from cuefusion.arrays import Array
from cuefusion.components.component import Component
from cuefusion.errors import CuefusionError, ModelFileError
from cuefusion.graph.branch import Fusion
from cuefusion.graph.probes import Bundle, Clipped
from cuefusion.graph.saved import Saved
from cuefusion.graph.training import Machine
from cuefusion.graph.walk import find_all
from cuefusion.state import StateReader, StateWriter

FORMAT = "cuefusion-model"
FORMAT_VERSION = 1


# Any integrator may hold machines and probes without mentioning their classes.
_RECORDS = (Saved, Machine, Bundle, Clipped)


def check_savable(graph: Fusion) -> None:
    """Refuse now, before the training, a graph whose model could not be saved."""
    for component in find_all(Component, graph):
        if reason := component.refusal_to_save():
            raise ModelFileError(f"The {component.kind} {component} cannot be saved: {reason}.")


def check_writable(path: str | PathLike[str]) -> None:
    """Refuse now, before the long work, a path that `replacing` could not write."""
    try:
        tempfile.TemporaryFile(dir=Path(path).resolve().parent).close()
    except OSError as error:
        raise ModelFileError(f"Cannot write {path}: {error.strerror}.") from error


def write_model(saved: Saved, path: str | PathLike[str]) -> None:
    writer = StateWriter(_RECORDS)
    manifest = {"format": FORMAT, "format_version": FORMAT_VERSION, "content": writer.write(saved)}
    # A fixed date on every member makes the same model the same file.
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("manifest.json"), json.dumps(manifest), zipfile.ZIP_DEFLATED)
        for number, array in enumerate(writer.arrays):
            with archive.open(zipfile.ZipInfo(f"arrays/{number}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


@contextmanager
def replacing(path: str | PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole and on disk."""
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise ModelFileError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)


def read_model(path: str | PathLike[str]) -> Saved:
    def array(number: int) -> Array:
        with archive.open(f"arrays/{number}.npy") as member:
            return np.lib.format.read_array(member, allow_pickle=False)

    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read("manifest.json"))
            if manifest["format"] != FORMAT:
                raise ModelFileError(f"{path} is not a cuefusion model.")
            if manifest["format_version"] > FORMAT_VERSION:
                raise ModelFileError(f"{path} was saved by a newer cuefusion. Upgrade to open it.")
            return StateReader(_RECORDS, array).read(manifest["content"])
    except CuefusionError:
        raise
    except OSError as error:
        raise ModelFileError(f"Cannot open {path}: {error.strerror}.") from error
    except (zipfile.BadZipFile, LookupError, TypeError, ValueError) as error:
        raise ModelFileError(f"{path} is damaged, or is not a cuefusion model ({error}).") from error

"""Model files: one zip of `manifest.json` and `.npy` arrays."""

import hashlib
import json
import math
import zipfile
from os import PathLike, fstat
from typing import Any

import numpy as np

from cuefusion.arrays import Array
from cuefusion.errors import GraphError, ModelFileError, PluginError
from cuefusion.persistence.format_1 import from_format_1
from cuefusion.persistence.schema import FORMAT_VERSION, RECORDS, Saved
from cuefusion.persistence.state import StateReader, StateWriter
from cuefusion.runtime.inputs import protect
from cuefusion.runtime.output import replacing

FORMAT = "cuefusion-model"

MAX_UNPACKED_BYTES = 16 * 2**30
MAX_MANIFEST_BYTES = 64 * 2**20
MAX_INFLATION = 100
"""Arrays are stored as they are, so only a file that was packed again can unpack to many times its size."""

_MANIFEST = "manifest.json"


def check_savable(value: object) -> None:
    """Refuse a graph or a model as saving it would, without writing a file."""
    StateWriter(RECORDS).write(value)


def write_model(saved: Saved, path: str | PathLike[str]) -> None:
    writer = StateWriter(RECORDS)
    content = writer.write(saved)
    # A fixed date on every member makes the same model the same file.
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for number, array in enumerate(writer.arrays):
            with archive.open(zipfile.ZipInfo(f"arrays/{number}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)
        head = {"format": FORMAT, "format_version": FORMAT_VERSION, "checksum": _checksum(content, archive)}
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(head | {"content": content}), zipfile.ZIP_DEFLATED)
        _check_sizes(archive, file.tell(), path)


def read_model(path: str | PathLike[str]) -> Saved:
    protect([path])
    try:
        file = open(path, "rb")  # noqa: PTH123, SIM115  (opened apart, since reading fails for other reasons)
    except OSError as error:
        raise ModelFileError(f"Cannot open {path}: {error.strerror}.") from error
    try:
        with file, zipfile.ZipFile(file) as archive:
            _check_sizes(archive, fstat(file.fileno()).st_size, path)
            return _read(archive, path)
    except (ModelFileError, PluginError):
        raise
    except GraphError as error:
        raise ModelFileError(f"{path} cannot be opened with the plugins installed here. {error}") from error
    except MemoryError as error:
        raise ModelFileError(f"There is not enough memory to open {path}.") from error
    except Exception as error:  # Damage can surface in zipfile, json, numpy or any component's constructor.
        raise ModelFileError(f"{path} is damaged, or is not a cuefusion model: {error}") from error


def _read(archive: zipfile.ZipFile, path: str | PathLike[str]) -> Saved:
    manifest = json.loads(archive.read(_MANIFEST)) if _MANIFEST in archive.namelist() else None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise ModelFileError(f"{path} is not a cuefusion model.")
    if manifest["format_version"] > FORMAT_VERSION:
        raise ModelFileError(
            f"{path} was saved by a newer cuefusion, in version {manifest['format_version']} of the format. "
            "Upgrade to open it."
        )
    content = from_format_1(manifest["content"]) if manifest["format_version"] == 1 else manifest["content"]
    saved = StateReader(RECORDS, lambda number: _array(archive, number)).read(content)
    # Compiled code trusts that arrays fit each other, and zip's own checks say nothing of a file that was repacked.
    if manifest["checksum"] != _checksum(manifest["content"], archive) or not isinstance(saved, Saved):
        raise ValueError("its contents have changed since it was saved")
    return saved


def _array(archive: zipfile.ZipFile, number: int) -> Array:
    info = archive.getinfo(f"arrays/{number}.npy")
    with archive.open(info) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if member.tell() + math.prod(shape) * dtype.itemsize != info.file_size:
            raise ValueError(f"the size of {info.filename} does not match its shape")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)


def _checksum(content: Any, archive: zipfile.ZipFile) -> str:
    """Ties the manifest to the arrays, whose own checksums zipfile verifies as it reads them."""
    arrays = sorted((info.filename, info.CRC) for info in archive.infolist() if info.filename.endswith(".npy"))
    return hashlib.sha256(json.dumps([content, arrays]).encode()).hexdigest()


def _check_sizes(archive: zipfile.ZipFile, packed: int, path: str | PathLike[str]) -> None:
    """zipfile unpacks no more than a member declares, but only for these two methods."""
    members = archive.infolist()
    if any(info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for info in members):
        raise ValueError("it is compressed by a method other than deflate")
    unpacked = sum(info.file_size for info in members)
    manifest = sum(info.file_size for info in members if info.filename == _MANIFEST)
    limit = min(MAX_UNPACKED_BYTES, MAX_MANIFEST_BYTES + MAX_INFLATION * packed)
    for part, size, most in (("manifest", manifest, MAX_MANIFEST_BYTES), ("contents", unpacked, limit)):
        if size > most:
            raise ModelFileError(f"The {part} of {path} would unpack to {size:,} bytes, over the limit of {most:,}.")

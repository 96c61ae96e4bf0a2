"""Finds a network's files, and identifies them by their content."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

import attrs

from cuefusion.api import GraphError

# Nothing else is downloaded or opened, so a repository's Python files and pickles are never run.
_FILES = ("config.json", "preprocessor_config.json", "model.safetensors.index.json", "model*.safetensors")


@attrs.frozen
class Checkpoint:
    """A folder with a network's configuration and weights."""

    folder: Path
    commit: str | None
    """On the hub. None for a local folder."""
    digest: str
    """SHA-256 over the names and contents of the files that decide the features."""

    def settings(self, file: str) -> dict[str, Any]:
        path = self.folder / file
        return json.loads(path.read_bytes()) if path.exists() else {}


def find(model: str, revision: str | None, download: bool = True) -> Checkpoint:
    """The local folder `model` if there is one, and otherwise the hub's model of that name."""
    folder, commit = Path(model).expanduser(), None
    if not folder.is_dir():
        if not download or model.startswith((".", "~")) or folder.is_absolute():
            raise GraphError(f"The network's folder {model!r} does not exist.")
        folder = _downloaded(model, revision)
        commit = folder.name
    paths = sorted(path for pattern in _FILES for path in folder.glob(pattern))
    if folder / "config.json" not in paths or not any(path.suffix == ".safetensors" for path in paths):
        raise GraphError(f"The network {model!r} needs config.json and model.safetensors. No other format is read.")
    stamps = tuple((path.absolute(), path.stat().st_size, path.stat().st_ctime_ns) for path in paths)
    return Checkpoint(folder.absolute(), commit, _digest(stamps))


@cache
def _downloaded(model: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(model, revision=revision, allow_patterns=list(_FILES)))
    except (OSError, ValueError) as error:
        raise GraphError(f"The network {model!r} is not a folder, and the hub did not supply it: {error}") from error


@cache
def _digest(stamps: tuple[tuple[Path, int, int], ...]) -> str:
    """Sizes and times are in the key so that files replaced while the program runs are read again."""
    listing = hashlib.sha256()
    for path, *_ in stamps:
        with path.open("rb") as file:
            listing.update(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {path.name}\n".encode())
    return listing.hexdigest()

import io
import subprocess
import tarfile
from pathlib import Path

import pytest

RELEASE = "5ac1afe"
PATHS = ["README.md", "docs", "plugins/cuefusion-example", "cuefusion/scaffold/templates"]


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """A folder with the release's manual, example plugin and plugin templates, read from the history."""
    command = ["git", "-C", Path(__file__).parents[2], "archive", RELEASE, *PATHS]
    try:
        archive = subprocess.run(command, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        pytest.skip(f"needs git, and a clone that has the commit {RELEASE}")
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        for member in filter(tarfile.TarInfo.isfile, files):
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(files.extractfile(member).read())
    return folder


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

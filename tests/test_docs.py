"""Runs every `python` and `console` block of the manual, page by page, in a folder that holds `photos/`."""

import os
import re
import shlex
from pathlib import Path

import pytest

from cuefusion.cli import COMMANDS
from cuefusion.registry import KINDS, registry

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)(?: title=\"(.+?)\")?\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, photos, cli, monkeypatch):
    monkeypatch.chdir(photos.parent)
    names = {"__name__": "example"}
    for language, title, text in BLOCK.findall(page.read_text("utf-8")):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(text, "utf-8")
        elif language == "python":
            exec(compile(text, page.name, "exec"), names)
        elif language == "console":
            for line in re.findall(r"^\$ cuefusion (.*)", text, re.MULTILINE):
                command, _, redirected = line.partition(" > ")
                result = cli(*shlex.split(command, comments=True))
                assert result.exit_code == 0, f"{line}\n{result.output}"
                Path(redirected or os.devnull).write_text(result.stdout, "utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_command_hook_and_built_in_is_documented():
    manual = "\n".join(page.read_text("utf-8") for page in PAGES)
    wanted = [f"cuefusion {command}" for command in COMMANDS] + [f"cuefusion_{kind}s" for kind in KINDS]
    wanted += [f"`{entry.name}`" for entry in registry().entries if entry.distribution == "cuefusion"]
    assert [name for name in wanted if name not in manual] == []

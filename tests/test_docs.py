"""Runs every `python` and `console` block of the manual, page by page, in a folder that holds `photos/`.

What they print must be what the page shows: the lines below a `$ cuefusion` command, if there are any, and the `output`
block after a `python` block. There `...` stands for any text, such as a timing, or for the rest of a decimal's digits.
"""

import io
import os
import re
import shlex
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from cuefusion.cli import main
from cuefusion.contracts.registry import KINDS, registry

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)(?: title=\"(.+?)\")?\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ cuefusion (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
TOKEN = re.compile(r"(\d+\.\d+(?:e[-+]\d+)?)(\.\.\.)?|(\.\.\.|\w+|\S)")


def run_examples(text, cli):
    """Run a page's examples in the current folder. Gives each one's source, its output, and what the page shows."""
    names, blocks, runs = {"__name__": "example"}, BLOCK.findall(text), []
    for number, (language, title, source) in enumerate(blocks):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(source, "utf-8")
        elif language == "python":
            with redirect_stdout(io.StringIO()) as printed:
                exec(compile(source, f"block {number + 1}", "exec"), names)
            shown = "".join(after for kind, _, after in blocks[number + 1 : number + 2] if kind == "output")
            runs.append((source, printed.getvalue(), shown))
        elif language == "console":
            for line, shown in COMMAND.findall(source):
                command, _, redirected = line.partition(" > ")
                result = cli(*shlex.split(command, comments=True))
                assert result.exit_code == 0, f"{line}\n{result.output}"
                Path(redirected or os.devnull).write_text(result.stdout, "utf-8")
                # Only a machine's first run says that it compiles.
                printed = re.sub(r"(?m)^Compiling .*\n", "", result.stderr if redirected else result.output)
                runs.append((line, printed, shown or "..."))
    return runs


def matches(printed, shown):
    """Spaces and line breaks do not count, since they depend on the terminal."""
    tokens, reached = TOKEN.findall(printed), {0}
    for wanted in TOKEN.findall(shown):
        if wanted[2] == "...":
            reached = set(range(min(reached), len(tokens) + 1))
        else:
            reached = {place + 1 for place in reached if place < len(tokens) and same_token(tokens[place], wanted)}
        if not reached:
            return False
    return len(tokens) in reached


def same_token(found, wanted):
    decimal, cut, word = wanted
    if not decimal or not found[0]:
        return found[2] == word
    # Single precision makes the third or fourth digit depend on the processor.
    low, slack = float(decimal), max(0.005 * float(decimal), 0.002)
    high = low + (10.0 ** -len(decimal.partition(".")[2]) if cut else 0)
    return low - slack <= float(found[0]) <= high + slack


def mismatches(text, cli):
    return [
        f"{source}\nprinted:\n{printed}\nbut the page shows:\n{shown}"
        for source, printed, shown in run_examples(text, cli)
        if not matches(printed, shown)
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_what_the_page_shows(page, photos, cli, monkeypatch):
    monkeypatch.chdir(photos.parent)
    if found := mismatches(page.read_text("utf-8"), cli):
        pytest.fail("\n".join(found), pytrace=False)


@pytest.mark.parametrize(
    ("shown", "right"),
    [
        ("a -0.4914 in 32 ms", True),
        ("a  -0.4917\nin ... ms", True),
        ("a -0.49... in ...", True),
        ("a -0.47... in ...", False),
        ("a -0.49... ms", False),
        ("a -0.4950 in 32 ms", False),
        ("a 0.4914 in 32 ms", False),
        ("a -0.4914 in 33 ms", False),
        ("b ...", False),
        ("... in", False),
        ("", False),
    ],
)
def test_a_wrong_output_block_is_noticed(shown, right, cli):
    page = f"```python\nprint('a -0.49138 in 32 ms')\n```\n\n```output\n{shown}\n```\n"
    assert bool(mismatches(page, cli)) != right


def test_wrong_lines_below_a_command_are_noticed(cli):
    page = "```console\n$ cuefusion describe rbf\n... gamma ...\n$ cuefusion describe linear\n... gamma ...\n```\n"
    assert [found.splitlines()[0] for found in mismatches(page, cli)] == ["describe linear"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_command_hook_and_built_in_is_documented():
    manual = "\n".join(page.read_text("utf-8") for page in PAGES)
    wanted = [f"cuefusion {command}" for command in main.list_commands(None)] + [f"cuefusion_{kind}s" for kind in KINDS]
    wanted += [
        f"`{entry.name}`"
        for entry in registry().entries
        if entry.distribution == "cuefusion" and entry.kind != "command"
    ]
    assert [name for name in wanted if name not in manual] == []

"""Writes the package of a new plugin, which works and passes its tests before it is edited."""

import re
from pathlib import Path
from string import Template

from cuefusion.errors import GraphError, PluginError

SUMMARIES = {
    "cue": "A histogram of brightness.",
    "kernel": "exp(-gamma sum |x - y|).",
    "learner": "The nearest class mean.",
    "integrator": "A sum of margins, weighted by each branch's accuracy.",
}


def write_plugin(name: str, kind: str, parent: Path) -> Path:
    """Write the distribution `name` into a folder of that name, and return the file that holds its component."""
    from importlib import metadata, resources  # Slow to import, and `cuefusion --help` imports this file.

    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise GraphError(f"A plugin's name is letters and digits in words joined by hyphens, and cannot be {name!r}.")
    distribution = name.lower().replace("_", "-")
    component = re.sub("^cuefusion-(?=[a-z])", "", distribution)
    if component == "builtin" or any(metadata.distributions(name=distribution)):
        raise GraphError(f"The name {name!r} belongs to an installed package, which this plugin would replace.")
    root = parent / name
    package = f"cuefusion_{component.replace('-', '_')}"
    values = {
        "distribution": distribution,
        "name": component,
        "package": package,
        "kind": kind,
        "cls": component.title().replace("-", "").removesuffix(kind.title()) + kind.title(),
        "summary": SUMMARIES[kind],
    }
    source = root / "src" / package / f"{kind}.py"
    paths = {
        "pyproject.toml": root / "pyproject.toml",
        "README.md": root / "README.md",
        "hooks.py": source.with_name("__init__.py"),
        f"{kind}.py": source,
        "test.py": root / "tests" / f"test_{package}.py",
    }
    try:
        if root.exists() and any(root.iterdir()):
            raise PluginError(f"{root} already has files in it. Choose another name, or another folder to work in.")
        for template, path in paths.items():
            text = resources.files(__name__).joinpath("templates", f"{template}.txt").read_text("utf-8")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(Template(text).substitute(values), "utf-8")
    except OSError as error:
        raise PluginError(f"Cannot write {root}: {error.strerror}.") from error
    return source

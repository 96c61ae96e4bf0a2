"""Throw-away distributions on a temporary path, laid out as pip lays them out."""

import importlib
import site as site_module
import sys
import textwrap
import tomllib

import pytest

from cuefusion.contracts.registry import discover


class Site:
    def __init__(self, folder):
        self.folder = folder

    def install(self, name, hooks, version="1.0", **modules):
        """A package from the source of its `__init__` and of its other modules."""
        package = name.lower().replace("-", "_")
        (self.folder / package).mkdir()
        for module, source in {"__init__": hooks, **modules}.items():
            (self.folder / package / f"{module}.py").write_text(textwrap.dedent(source))
        self.declare(name, version, {package: package})

    def provide(self, distribution, kind, name, source):
        """A plugin of one component: the class `It` in `source`, which may use attrs, np and the whole API."""
        target = f"{distribution.replace('-', '_')}.part:It"
        hooks = f"""
            from cuefusion import Entry, hookimpl

            @hookimpl
            def cuefusion_{kind}s():
                return [Entry({name!r}, "A summary.", {target!r})]
        """
        imports = "import attrs\nimport numpy as np\nfrom cuefusion.api import *\n"
        self.install(distribution, hooks, part=imports + textwrap.dedent(source))

    def install_editable(self, root):
        project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
        (self.folder / f"{project['name']}.pth").write_text(str((root / "src").resolve()))
        site_module.addsitedir(str(self.folder))
        self.declare(project["name"], project["version"], project["entry-points"]["cuefusion"])

    def declare(self, name, version, entry_points):
        info = self.folder / f"{name.replace('-', '_')}-{version}.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        lines = ["[cuefusion]", *(f"{key} = {module}" for key, module in entry_points.items())]
        (info / "entry_points.txt").write_text("\n".join(lines))
        self.restart()

    def uninstall(self, name):
        for path in self.folder.glob(f"{name.replace('-', '_')}-*.dist-info/entry_points.txt"):
            path.unlink()
        self.restart()

    def restart(self):
        """Forget what was read from the test's folders, as a new process would."""
        for name, module in list(sys.modules.items()):
            if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(self.folder.parent)):
                del sys.modules[name]
        importlib.invalidate_caches()
        discover.cache_clear()


@pytest.fixture
def site(tmp_path, monkeypatch):
    """An empty site-packages folder on the path."""
    (tmp_path / "site").mkdir()
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield (site := Site(tmp_path / "site"))
    site.restart()

"""HTML and SVG from Jinja templates, escaped so that whatever users have named their things stays text."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jinja2 import Environment


def render(package: str, template: str, /, **context: object) -> str:
    """Fill in a file from the `templates` folder of `package`."""
    text = _environment(package).get_template(template).render(context)
    # A file name that is not valid UTF-8 holds surrogates, which could not be written out.
    return text.encode("utf-8", "xmlcharrefreplace").decode()


@cache
def _environment(package: str) -> "Environment":
    # Imported late, because most runs render nothing.
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Bare floats are coordinates, where more digits would only lengthen the page.
        finalize=lambda value: f"{value:.2f}" if isinstance(value, float) else value,
    )
    environment.filters["percent"] = lambda share, digits=0: f"{share:.{digits}%}"
    environment.filters["shortened"] = lambda text, most: text if len(text) <= most else text[: most - 1] + "…"
    return environment

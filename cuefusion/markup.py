"""HTML and SVG built as element trees, so that whatever users have named their things stays text."""

from collections.abc import Iterable
from typing import TypeAlias
from xml.etree.ElementTree import Element, tostring

Content: TypeAlias = "Element | str | Iterable[Content] | None"


def tag(name: str, /, *content: Content, **attributes: object) -> Element:
    """An element. A name such as "td.number.muted" gives it classes, and `font_size` stands for `font-size`.

    >>> as_html(tag("p.note", "1 < 2, ", tag("b", "always"), "."))
    '<p class="note">1 &lt; 2, <b>always</b>.</p>'
    """
    name, *classes = name.split(".")
    element = Element(name, {"class": " ".join(filter(None, classes))} if any(classes) else {})
    for key, value in attributes.items():
        element.set(key.replace("_", "-"), f"{value:.2f}" if isinstance(value, float) else str(value))
    _append(element, content)
    return element


def as_html(element: Element) -> str:
    return tostring(element, encoding="utf-8", method="html").decode()


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def _append(parent: Element, content: Content) -> None:
    if isinstance(content, Element):
        parent.append(content)
    elif isinstance(content, str):
        if len(parent):
            parent[-1].tail = (parent[-1].tail or "") + content
        else:
            parent.text = (parent.text or "") + content
    elif content is not None:
        for item in content:
            _append(parent, item)

"""What users copied from the released manual must go on running."""

import pytest

from tests.test_docs import BLOCK, run_examples

pytestmark = pytest.mark.usefixtures("short_race")

PAGES = [
    "README",
    *(f"docs/{name}" for name in ("cli", "concepts", "data", "evaluating", "image-cues", "integrators", "locating")),
    *(f"docs/{name}" for name in ("model-format", "nilsback-caputo", "one-class", "plugin-reference", "recipes")),
    *(f"docs/{name}" for name in ("scale", "tables", "tutorial", "writing-a-plugin")),
]


def test_no_page_with_examples_is_left_out(released):
    runnable = [
        page
        for page in [released / "README.md", *released.glob("docs/*.md")]
        if any(language in ("python", "console") for language, _, _ in BLOCK.findall(page.read_text("utf-8")))
    ]
    assert set(runnable) == {released / f"{page}.md" for page in PAGES}


@pytest.mark.usefixtures("photos")
@pytest.mark.parametrize("page", PAGES)
def test_released_examples_run(page, released, cli):
    assert run_examples((released / f"{page}.md").read_text("utf-8"), cli)

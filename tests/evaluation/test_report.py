import base64
import html
import os
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import cv2
import numpy as np
import pytest

from cuefusion import Branch, FusionClassifier, evaluate
from tests.synthetic import striped_images, table_views

pytestmark = pytest.mark.usefixtures("short_race")

MARKUP = '</title></style><script>alert(1)</script>"><img src=x>&amp;'


@pytest.fixture(scope="module")
def images_result():
    images, labels = striped_images(per_class=6)
    labels = np.char.add(labels, MARKUP)
    labels[0] = labels[-1]
    model = FusionClassifier({MARKUP: Branch("color-histogram"), "pixels": Branch("pixels")}, "das")
    names = [f"{row}{MARKUP}\udcff" for row in range(len(labels))]
    return images, evaluate(images, labels, model, cv=2, integrators=[], names=names)


def page_of(result, folder):
    result.save_report(folder / "report.html", title=MARKUP)
    return (folder / "report.html").read_text("utf-8")


def test_it_opens_with_the_verdict_and_keeps_names_as_text(images_result, tmp_path):
    page = page_of(images_result[1], tmp_path)
    text = html.unescape(re.sub("<[^>]*>", "", page.partition("<body>")[2]))
    assert text.lstrip().startswith(images_result[1].verdict)
    assert MARKUP in text
    assert not re.search("<script|<img src=x", page)
    assert {source[:11] for source in re.findall(r'(?:src|href)="([^"]*)"', page)} == {"data:image/"}


def test_names_in_attributes_come_back_whole(images_result, tmp_path):
    attributes = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, pairs: attributes.extend((tag, *pair) for pair in pairs)
    parser.feed(page_of(images_result[1], tmp_path))
    assert ("th", "title", MARKUP) in attributes
    # The stray byte in each name is shown as the replacement character.
    assert ("img", "alt", f"0{MARKUP}\ufffd") in attributes


def test_labels_that_are_floats_are_not_formatted_as_coordinates(tmp_path):
    views, labels = table_views(noise=3)
    result = evaluate(views, labels.astype(float), FusionClassifier(integrator="das"), cv=2, integrators=[])
    assert set(re.findall('<b class="agrees">(.*)</b>', page_of(result, tmp_path))) == {"0.0", "1.0", "2.0"}


def test_jinja_is_not_imported_until_something_is_rendered():
    code = "import sys; from cuefusion import FusionClassifier, evaluate; assert 'jinja2' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_thumbnails_are_the_mistakes_most_confident_first(images_result, tmp_path):
    images, result = images_result
    tested = result.tested
    wrong = [at for at in np.argsort(-tested.fused.confidence) if tested.fused.predicted[at] != tested.labels[at]]
    encoded = re.findall('base64,([^"]*)"', page_of(result, tmp_path))
    assert len(encoded) == len(wrong) > 0
    first = cv2.imdecode(np.frombuffer(base64.b64decode(encoded[0]), np.uint8), cv2.IMREAD_COLOR_RGB)
    assert np.array_equal(first, images[tested.rows[wrong[0]]])


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_a_browser_lays_it_out_within_the_window(images_result, tmp_path):
    views, labels = table_views(per_class=4, n_classes=100)
    many = evaluate(views, labels, FusionClassifier(integrator="das", cv=2), test=slice(300, None), integrators=[])
    many.save_report(tmp_path / "many.html")
    images_result[1].save_report(tmp_path / "images.html")
    (tmp_path / "transform.html").write_text(
        """<script>function measure(frame) {
          const page = frame.contentDocument, root = page.documentElement;
          const drawn = [...page.images].filter(image => image.naturalWidth).length;
          document.body.append(`[fits ${root.scrollWidth <= root.clientWidth}, ${drawn} images, `
            + `${page.scripts.length} scripts, ${page.querySelectorAll("svg").length} charts]`);
        }</script><body>
        <iframe src="many.html" width="1100" onload="measure(this)"></iframe>
        <iframe src="images.html" width="420" onload="measure(this)"></iframe>"""
    )
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync allow-file-access-from-files dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    shown = subprocess.run(
        [*command, (tmp_path / "transform.html").as_uri()], capture_output=True, text=True, timeout=120
    )
    mistakes = round(images_result[1].fused.error * 24)
    assert "[fits true, 0 images, 0 scripts, 3 charts]" in shown.stdout
    assert f"[fits true, {mistakes} images, 0 scripts, 3 charts]" in shown.stdout

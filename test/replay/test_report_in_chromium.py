import os
import re
import shutil
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

from spac_core import Completer
from spac_core.io.bag import BagWriter, make, make_header
from spac_core.io.pointcloud2 import encode

HOSTILE = '</script><img src=x onerror="window.hacked=1"><b>$data</b><!--<script>'
COLOURS_OF_THE_DRIVE = """() => {
  const pixels = new Uint32Array(pen.getImageData(0, 0, canvas.width, canvas.height).data.buffer);
  return [...new Set(pixels)].map((pixel) => [pixel & 255, (pixel >> 8) & 255, (pixel >> 16) & 255].join());
}"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("THE REPORT WAS NOT OPENED: chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])


@contextmanager
def opened(browser, folder):
    """The report, which must ask for nothing and raise nothing."""
    page, report, errors, requests = browser.new_page(offline=True), folder / "out" / "report.html", [], []
    page.on("pageerror", lambda error: errors.append(error.message))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    yield page
    assert (errors, requests, page.evaluate("window.hacked")) == ([], [report.as_uri()], None)
    page.close()


@pytest.mark.slow
def test_the_report_shows_scores_and_objects_and_keeps_text_as_text(browser, replay, drive, tmp_path):
    nearest, *others = sorted(drive[1].labels, key=lambda label: np.linalg.norm(label.box.centre))
    other_kind = replace(nearest, label="pedestrian" if "vehicle" in nearest.label else "vehicle")
    mislabelled = replace(drive[1], labels=[other_kind, *others])  # which makes a miss and a phantom
    metrics = replay([drive[0], mislabelled, drive[2]], lidar=HOSTILE, crops="/crops")
    with opened(browser, tmp_path) as page:
        assert HOSTILE in page.inner_text("#source")
        assert f"{metrics['against_labels']['all']['iou']:.2f}" in page.inner_text("#headlines")
        assert page.locator("#sections .bars .point").count() > 20
        assert {"observed", "interface", "generated"} <= set(page.locator("#viewer .legendtext").all_text_contents())

        assert "Recall, vehicle" in page.inner_text("#sections")
        assert "frame 1," in page.inner_text("#drive-caption")
        page.locator("#moment").fill("1")
        assert re.search("frame 2,.* missed [1-9].* phantoms [1-9]", page.inner_text("#drive-caption"))
        assert {"224,0,0", "230,159,0", "43,155,224"} <= set(page.evaluate(COLOURS_OF_THE_DRIVE))
        page.click("#play")
        page.wait_for_selector("#drive-caption:has-text('frame 1,')")
        page.click("#fault")
        assert page.inner_text("#play") == "Play"

        viewer = page.locator("#viewer")
        before = viewer.screenshot()
        box = viewer.bounding_box()
        page.mouse.move(box["x"] + 300, box["y"] + 200)
        page.mouse.down()
        page.mouse.move(box["x"] + 500, box["y"] + 200, steps=3)
        page.mouse.up()
        assert viewer.screenshot() != before

        captions = {page.inner_text("#caption")}
        for control in ("#next", "text=Worst", "text=Whole frames"):
            page.click(control)
            captions.add(page.inner_text("#caption"))
        assert len(captions) == 4


@pytest.mark.slow
def test_parts_are_told_apart(browser, replay, drive, tmp_path):
    replay(drive[:1], model=Completer.load("parts", "cpu"), crops="/crops")
    with opened(browser, tmp_path) as page:
        assert {"observed", "wheel", "body"} <= set(page.locator("#viewer .legendtext").all_text_contents())


@pytest.mark.slow
def test_a_replay_of_nothing_still_says_why(browser, replay, drive, tmp_path):
    with BagWriter(tmp_path / "lost", "test") as bag:
        bag.write("/points", 1, encode(drive[0].crops, make_header(1, f"{HOSTILE}/map"), make))
    replay(tmp_path / "lost")
    with opened(browser, tmp_path) as page:
        assert f"no transform from a sensor to '{HOSTILE}/map'" in page.inner_text("#notes")

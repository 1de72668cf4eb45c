"""Follow the links that `geardiag ui` prints. Set GEARDIAG_SCREENSHOTS to a folder to keep a picture of each page."""

import os
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from projects import free_port, wait_until

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("browser")]

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def links(full):
    port = free_port()
    with full.serving("geardiag", "ui", "--port", port, health=f"http://127.0.0.1:{port}/health"):
        wait_until(lambda: "Ctrl-C" in full.log.read_text())
        yield dict(re.findall(r"^(\S.*?) +(http://\S+)$", full.log.read_text(), re.MULTILINE))


@pytest.fixture
def page(request):
    outside = []

    def only_loopback(route):
        if route.request.url.startswith("http://127.0.0.1:"):
            route.continue_()
        else:
            outside.append(route.request.url)
            route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1700, "height": 800})
        page.route("**/*", only_loopback)
        yield page
        if folder := os.environ.get("GEARDIAG_SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{request.node.name}.png")
    assert not outside


def test_leaderboard(page, links, full):
    page.goto(links["Leaderboard"])
    expect(page.get_by_role("columnheader", name="further/accuracy").first).to_be_visible()
    first = page.locator(".ag-row[row-index='0']")
    expect(first.get_by_text(full.scores["best"], exact=True).first).to_be_visible()
    accuracy = full.scores["models"][full.scores["best"]]["further"]["accuracy"]["value"]
    expect(first.get_by_text(f"{round(accuracy, 5):g}", exact=True).first).to_be_visible()


def test_curves(page, links, full):
    page.goto(links["Training curves"])
    chart = page.locator(".js-plotly-plot").first
    expect(chart.locator(".scatterlayer .trace").filter(has=page.locator(".point"))).to_have_count(
        len(full.scores["models"]) - 2
    )


def test_search(page, links):
    page.goto(links["Search"])
    for axis in ("kernel_size", "dilation_growth", "depth", "best/val/loss"):
        expect(page.locator(".parcoords").get_by_text(axis).first).to_be_visible()


def test_confusion_matrix(page, links):
    page.goto(links["Leaderboard"])
    page.get_by_role("link", name="DDCNN2", exact=True).first.click()
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("confusion_matrix_DDCNN2.png").first.click()
    page.wait_for_function("[...document.images].some(image => image.naturalWidth > 400)")


def test_registry(page, links):
    page.goto(links["Registry"])
    page.get_by_role("button", name="Try it now").click()  # MLflow's notice to first visitors
    page.get_by_role("link", name="gear-diagnosis").click()
    for alias in ("champion", "challenger"):
        expect(page.get_by_text(re.compile(rf"@\s*{alias}")).first).to_be_visible()


def test_the_ui_is_told_to_send_no_telemetry(page, links):
    address = links["Registry"].split("/#")[0]
    assert page.request.get(f"{address}/ajax-api/3.0/mlflow/ui-telemetry").json()["disable_ui_telemetry"]

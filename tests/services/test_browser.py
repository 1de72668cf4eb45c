"""Read the report, and follow the links that `geardiag ui` prints, on a laptop's screen.

Set GEARDIAG_SCREENSHOTS to a folder to keep a picture of each page.
"""

import re

import pytest
from playwright.sync_api import expect

from projects import free_port, wait_until

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("browser")]


expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def links(full):
    port = free_port()
    with full.serving("geardiag", "ui", "--port", port, health=f"http://127.0.0.1:{port}/health"):
        wait_until(lambda: "Ctrl-C" in full.log.read_text())
        yield dict(re.findall(r"^(\S.*?) +(http://\S+)$", full.log.read_text(), re.MULTILINE))


@pytest.fixture(scope="module")
def commit(full):
    return full.run("git", "rev-parse", "HEAD").stdout.strip()


def expect_at_first_look(element):
    expect(element.first).to_be_in_viewport(ratio=0.99)


def lines_of(chart):
    return chart.locator(".scatterlayer .trace").filter(has=chart.page.locator(".point"))


def open_run(page, links, name):
    page.goto(links["Leaderboard"])
    page.get_by_role("link", name=name, exact=True).first.click()


def test_the_reports_first_screen_answers_a_reliability_engineer(page, full, commit):
    page.goto((full.folder / "reports/index.html").as_uri())
    scores = full.scores["models"][full.scores["best"]]
    missed = scores["further"]["by_truth"]["faulty"]["ok"]
    for text in (
        "landing gear's hydraulics",
        "version 1 of gear-diagnosis, and the champion",
        commit[:8],
        "not validated on any aircraft",
        "system_pressure [bar]",
        "On 120 simulated cycles",
        f"{scores['status']['right']['hits']} of 120;",
        f"it let {missed['hits']} of {missed['count']} faulty cycles pass",
        "It learned from 192 simulated cycles",
        "0.0105 to 0.05 L/min/bar",
        "It misses lost accumulator precharge",
    ):
        expect_at_first_look(page.locator("#overview").get_by_text(text))


def test_the_report_marks_its_blind_spot_and_fits_the_screen(page, full):
    page.goto((full.folder / "reports/index.html").as_uri())
    expect(page.locator("#unseen tr", has_text="precharge")).to_contain_text("Blind spot")
    expect(page.locator("#models tr").nth(1)).to_contain_text(f"{full.scores['best']} (chosen)")
    assert page.evaluate("document.documentElement.scrollWidth") == 1280
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 400)")
    assert not re.search(r"\b(AUROC|calibration|further|nan|None)\b", page.inner_text("body"))


def test_leaderboard(page, links, full):
    page.goto(links["Leaderboard"])
    best, scores = full.scores["best"], full.scores["models"][full.scores["best"]]
    (architecture,) = full.query("SELECT value FROM model_version_tags WHERE key = 'architecture'")[0]
    first = page.locator(".ag-row[row-index='0']")
    expect_at_first_look(first.get_by_role("link", name=best, exact=True))
    for column, value in (
        ("tags.`registry`", "champion v1"),
        ("params.`architecture`", architecture),
        ("metrics.`selection_loss`", f"{scores['selection_loss']:.5f}".rstrip("0")),
    ):
        expect_at_first_look(first.locator(f"[col-id='{column}']", has_text=value))
    expect(page.get_by_text("How far off a model is on the validation cycles")).to_be_attached()


def test_curves(page, links, full):
    page.goto(links["Training curves"])
    chart = page.locator(".js-plotly-plot").first
    expect(lines_of(chart)).to_have_count(len(full.scores["models"]) - 2)
    expect(page.get_by_text(re.compile("^noise"))).to_have_count(0)  # Neither a chart nor a section


def test_noise(page, links, full):
    page.goto(links["Sensor noise"])
    chart = page.locator(".js-plotly-plot").first
    expect(chart.locator(".xtitle")).to_have_text("noise/percent")
    expect(lines_of(chart)).to_have_count(len(full.scores["models"]))


def test_search(page, links):
    page.goto(links["Search"])
    for axis in ("kernel_size", "dilation_growth", "depth", "best/val/loss"):
        expect(page.locator(".parcoords").get_by_text(axis).first).to_be_visible()


def test_a_run_shows_its_commit_and_data(page, links, full, commit):
    open_run(page, links, full.scores["best"])
    for text in (commit[:7], "simulated-field-B"):
        expect_at_first_look(page.get_by_text(text))


def test_the_champions_model_shows_its_version_card_and_scores(page, links, full):
    ((source,),) = full.query("SELECT source FROM model_versions")
    experiment = links["Leaderboard"].partition("/runs?")[0]
    page.goto(f"{experiment}/models/{source.removeprefix('models:/')}")
    expect_at_first_look(page.locator("a[href$='gear-diagnosis/versions/1']"))
    for text in ("What it misses", "selection_loss", "data_hash"):
        expect(page.get_by_text(text, exact=True).first).to_be_visible()
    expect(page.get_by_text("Not registered")).to_have_count(0)


def test_confusion_matrix(page, links):
    open_run(page, links, "DDCNN2")
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("confusion_matrix_DDCNN2.png").first.click()
    page.wait_for_function("[...document.images].some(image => image.naturalWidth > 400)")


def test_registry(page, links):
    page.goto(links["Registry"])
    for text in (re.compile(r"@\s*champion"), "is the version in use", "version 1 promoted by"):
        expect(page.get_by_text(text).first).to_be_visible()
    expect(page.get_by_role("link", name="Model registry")).to_be_visible()  # The other mode's menu lacks it.
    expect(page.get_by_text('"action"')).to_have_count(0)
    page.get_by_role("link", name="Version 1").click()
    expect(page.get_by_role("heading", name="What it misses")).to_be_visible()
    expect(page.get_by_role("listitem").filter(has_text="seed: 0")).to_have_count(1)


def test_the_ui_is_told_to_send_no_telemetry(page, links):
    address = links["Registry"].split("/#")[0]
    assert page.request.get(f"{address}/ajax-api/3.0/mlflow/ui-telemetry").json()["disable_ui_telemetry"]

"""Read the pages of `diagnose` and `trend` on a laptop's screen."""

import datetime
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import geardiag

from projects import ONLY_TREES, Project

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("pages")]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """With a quick model that sizes the parts, and a fleet that it has followed."""
    changes = {"simulate.regime": "wear", "simulate.cycles": 900, "simulate.calibration_cycles": 200}
    project = Project.small(tmp_path_factory.mktemp("pages") / "project", ONLY_TREES | changes)
    project.run("dvc", "repro")
    project.run("geardiag", "simulate", "--fleet", 5, "--cycles", 30, "-o", "fleet")
    return project


def opened(page, project, *command, status=0):
    project.run("geardiag", *command, "--model", "latest", "--report", "page.html", status=status)
    page.goto((project.folder / "page.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 1280
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 600)")
    expect(page.get_by_text(f"Made on {datetime.date.today()}")).to_be_in_viewport()
    return page.locator("table").first.locator("tr")


def test_the_first_screen_lists_every_file_by_urgency_and_says_what_is_wrong(page, project):
    (folder := project.folder / "day").mkdir()
    for name, faults in {"a healthy": {}, "<i>leak": {"actuator_leak": 0.03}, "weak": {}}.items():
        cycle = geardiag.simulate(faults, "field", seed=1)
        cycle["system_pressure [bar]"] *= 0.55 if name == "weak" else 1
        cycle.to_csv(folder / f"{name}.csv", index=False)
    (folder / "empty.csv").touch()
    rows = opened(page, project, "diagnose", "day", status=2)
    expect(rows.locator("td.name")).to_have_text([f"day/{n}.csv" for n in ("<i>leak", "weak", "empty", "a healthy")])
    expect(rows.last).to_be_in_viewport()
    for words in (
        "piston seal",
        r"0\.0\d+ past its limit of 0\.01",
        r"should be up \(from .* s\), right_pressure .* above",
    ):
        expect(rows.nth(1)).to_contain_text(re.compile(words))
    expect(rows.nth(2)).to_contain_text(re.compile(r"unfamiliar.*system_pressure is about 11\d bar, \d+ below", re.S))
    expect(page.get_by_text("piston side, whose pressure retracts")).to_be_visible()
    rows.nth(2).get_by_role("link").click()
    expect(page.locator("#cycle-2 img")).to_be_in_viewport()
    expect(page.locator("#cycle-2").get_by_text("Probability")).to_be_hidden()


def test_a_healthy_cycle_is_drawn_with_nothing_said_against_it(page, quick, tmp_path):
    quick.run("geardiag", "export", tmp_path / "latest")
    geardiag.simulate({}, "field", seed=1).to_csv(tmp_path / "healthy.csv", index=False)
    rows = opened(page, Project(tmp_path), "diagnose", "healthy.csv")
    expect(rows.nth(1).locator("td")).to_have_text(["ok", "healthy.csv", ""])
    expect(page.locator("img")).to_have_count(1)


def test_a_thousand_cycles_make_a_page_of_under_ten_megabytes(page, project):
    for number, faults in enumerate([{"pump_leak": 2.5}, {"actuator_leak": 0.03, "air_in_oil": 12}]):
        geardiag.simulate(faults, "field").to_parquet(project.folder / f"{number}.parquet")
    rows = opened(page, project, "diagnose", *["0.parquet", "1.parquet"] * 500)
    expect(rows).to_have_count(1001)
    assert (project.folder / "page.html").stat().st_size < 10e6


def test_the_fleets_first_screen_ranks_the_units_and_each_has_its_histories(page, project):
    sheet = pd.read_csv(project.folder / "fleet/fleet.csv")
    sheet.replace({"unit": {"gear-5": "<b>five"}}).to_csv(project.folder / "fleet/named.csv", index=False)
    rows = opened(page, project, "trend", "fleet/named.csv")
    expect(rows).to_have_count(6)
    expect(rows.last).to_be_in_viewport()
    # So quick a model leaves some sizes of the sound gear undetermined, and then it is not called steady.
    expect(rows.last).to_contain_text(re.compile(r"gear-4.*(No wear shows|the limit may be near)", re.S))
    leaking = rows.filter(has_text="<b>five")
    expect(leaking).to_contain_text(re.compile(r"\d+ \(\d+ to \d+\).*piston seal", re.S))
    leaking.get_by_role("link").click()
    section = page.locator("section").filter(has_text="<b>five")
    expect(section.locator("img")).to_be_in_viewport()
    expect(section).to_contain_text(re.compile(r"actuator_leak is .* its limit of 0\.01"))

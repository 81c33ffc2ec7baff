import numpy as np
import pytest
from playwright.sync_api import expect

import cellhood as ch


@pytest.fixture(scope="module")
def fit(ifnb):
    return ch.fit_hierarchy(ifnb)


def bars(real):
    return next(trace for trace in real.traces(0) if trace.get("name") == "groups")


def test_the_alluvial_shows_the_chosen_levels_of_the_fit(real, fit):
    groups = fit.levels.nunique().tolist()
    real.open("view=hierarchy&levels=1&levels=2")
    assert f"{fit.description_length:,.0f} nats" in real.text("#notes")
    assert real.page.locator("#plot-0 .bars .point").count() == groups[1] + groups[2]
    heights = np.array(bars(real)["y"][: groups[2]])
    np.testing.assert_allclose(heights / heights.sum(), np.bincount(fit.levels["level_2"]) / 2800)

    real.grab("levels")
    real.drag_to("levels", 0)
    real.page.mouse.up()
    expect(real.page.locator("#plot-0 .bars .point")).to_have_count(sum(groups[:3]))
    assert real.text("#map-0-title") == "Groups at level 0"


def test_a_click_on_a_group_lights_its_cells_in_every_view(real, fit):
    members = (fit.levels["level_2"] == 1).to_numpy()
    real.open("view=hierarchy&levels=1&levels=2")
    before = real.drawn(0, 2800)
    box = real.page.locator("#plot-0 .bars .point").nth(1).bounding_box()
    middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    real.page.mouse.click(*middle, delay=50)
    expect(real.page.locator("#selection h2")).to_have_text("Group 2.1")
    assert f"{members.sum():,} cells" in real.text("#selection")
    after = real.settle().drawn(0, 2800)
    faded = (after.colours > 205).all(axis=1)
    assert not faded[members].any()
    assert faded[~members & after.alone].all()
    assert not (before.colours > 205).all(axis=1).any()

    real.view("smooth").choose("colour", "stim")
    assert not (real.drawn(0, 2800).colours > 205).all(axis=1)[members].any()
    real.view("hierarchy").page.wait_for_timeout(400)  # or plotly takes the two clicks for a double click
    real.page.mouse.click(*middle, delay=50)
    expect(real.page.locator("#selection h2")).to_have_text("No selection")

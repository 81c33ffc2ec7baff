import numpy as np
import pytest
from playwright.sync_api import expect

import cellhood as ch
from cellhood.components.batch import VERDICT_COLOURS


def assert_shows(real, result):
    boxes = {trace["name"]: trace["x"] for trace in real.traces(0)}
    np.testing.assert_allclose(boxes["Observed"], result.stats["observed"])
    np.testing.assert_allclose(boxes["Expected"], result.stats["expected"])
    drawn = real.drawn(1, 2800)
    rejected = result.pvalues < result.params.alpha
    np.testing.assert_array_equal(drawn.nearest(VERDICT_COLOURS.light)[drawn.alone], rejected[drawn.alone])
    assert f"({rejected.sum():,})" in real.text("#map-1-legend")


def test_it_opens_on_the_automatic_k(real, ifnb):
    result = ch.kbet(ifnb, "stim")
    real.open("view=batch")
    assert f"neighbourhoods of {result.params.k} cells" in real.text("#sentence")
    assert_shows(real, result)


def test_boxplots_follow_both_sliders_during_the_drag(real, ifnb):
    real.open("view=batch")
    shapes = set()
    for field, shares in (("batch_k", (0.5, 0.1)), ("alpha", (0.9, 0.05))):
        real.grab(field)
        for share in shares:
            state = real.drag_to(field, share).state()
            assert_shows(real, ch.kbet(ifnb, "stim", k=int(state["batch_k"]), alpha=float(state.get("alpha", 0.05))))
            shapes.add(real.page.locator("#plot-0 path.box").last.get_attribute("d"))
        real.page.mouse.up()
    assert len(shapes) == 4


@pytest.mark.filterwarnings("ignore:The smallest batch")
def test_cells_without_a_batch_are_left_out_and_counted(real, ifnb):
    real.open("view=batch").choose("batch", "donor")
    result = ch.kbet(ifnb[ifnb.obs["donor"].notna()], "donor")
    assert f"({(result.pvalues < 0.05).sum():,})" in real.text("#map-1-legend")
    assert "not tested (8)" in real.text("#map-1-legend")
    assert "Left out 8 cells with no donor" in real.text("#notes")


def test_one_batch_is_one_sentence_and_no_number(real):
    real.open("view=batch&batch=stim&cells=stim%3DCTRL")
    assert "all in one; choose another batch column" in real.text("#problem")
    expect(real.page.locator("#plot-0")).to_be_hidden()
    real.choose("batch", "donor")
    expect(real.page.locator("#problem")).to_be_hidden()
    assert "kBET rejects" in real.text("#sentence")

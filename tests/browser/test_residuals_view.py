import numpy as np

import cellhood as ch
from cellhood.components import palettes


def test_map_histogram_and_qq_plot_show_the_residuals(real, ifnb):
    table = ch.residuals(ifnb, "GNLY")
    real.open("gene=GNLY").view("residuals")
    real.drawn(0, 2800).assert_shows(-np.log10(table["pvalue"]), 0, 4)
    assert real.traces(0)[0]["y"] == np.histogram(table["tail"], 20, (0, 1))[0].tolist()
    assert real.page.locator("#plot-0 .bars .point").count() == 20
    points = next(trace for trace in real.traces(1) if trace.get("name") == "cells")
    np.testing.assert_allclose(points["y"][:300], -np.log10(np.sort(table["tail"])[:300]), atol=1e-4)
    assert real.page.locator("#plot-1 .scatterlayer .point").count() == len(points["y"])
    assert f"in {(table['tail'] < 0.001).sum()} cells" in real.text("#sentence")


def test_pearson_residuals_under_a_chosen_dispersion(real, ifnb):
    real.open("view=residuals&gene=ACTB&dispersion=0").choose("measure", "Pearson residual")
    expected = ch.residuals(ifnb, "ACTB", dispersion=0)["residual"]
    real.drawn(0, 2800).assert_shows(expected, -4, 4, ramp=palettes.DIVERGING.light)

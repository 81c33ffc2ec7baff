import numpy as np
import pytest
from playwright.sync_api import expect
from sklearn.metrics import adjusted_rand_score

import cellhood as ch
from cellhood.components import palettes


@pytest.fixture(scope="module")
def fitted(ifnb):
    return ifnb.copy()


@pytest.fixture(scope="module")
def fit(fitted):
    return ch.fit_hierarchy(fitted)


def test_the_alluvial_shows_the_chosen_levels_of_the_fit(real, fit):
    groups = fit.levels.nunique().tolist()
    real.open("view=hierarchy&levels=1&levels=2")
    assert f"{fit.description_length:,.0f} nats" in real.text("#notes")
    real.traces(0)
    assert real.page.locator("#plot-0 .bars .point").count() == groups[1] + groups[2]
    heights = np.array(real.trace(0, "groups")["y"][: groups[2]])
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
    real.traces(0)
    real.click_mark("#plot-0 .bars .point", 1)
    expect(real.page.locator("#selection h2")).to_have_text("Group 2.1")
    assert f"{members.sum():,} cells" in real.text("#selection")
    after = real.settle().drawn(0, 2800)
    faded = (after.colours > 200).all(axis=1)
    assert not faded[members].any()
    assert faded[~members & after.alone].all()
    assert not (before.colours > 200).all(axis=1).any()

    real.view("smooth").choose("colour", "stim")
    assert not (real.drawn(0, 2800).colours > 200).all(axis=1)[members].any()
    real.view("hierarchy").click_mark("#plot-0 .bars .point", 1)
    expect(real.page.locator("#selection h2")).to_have_text("No selection")


def test_a_group_has_weighted_markers_and_an_affinity_map_and_can_be_drilled_into(real, fit, fitted):
    members = (fit.levels["level_2"] == 1).to_numpy()
    real.open("view=hierarchy&select=2.1")
    markers = ch.affinity_markers(fitted, "nsbm_level_2", "1")["t"].nlargest(25)
    assert [row[0] for row in real.rows()] == list(markers.index)
    affinity = ch.cell_affinity(fitted).of_group(2, 1)
    seen = real.click("Show its affinity").drawn(0, 2800)
    np.testing.assert_allclose(seen.values(0, 1)[seen.alone], affinity[seen.alone], atol=0.012)
    assert np.median(seen.values(0, 1)[members]) > 0.9

    zoomed = real.click("Drill into 2.1").drawn(0, 2800)
    assert real.text("#strip").split()[-1] == "2.1"
    finest = [name for _, name in real.trace(0, "groups")["customdata"] if name.startswith("0.")]
    assert finest == [f"0.{group}" for group in np.unique(fit.levels["level_0"][members])]
    assert np.ptp(zoomed.places[members, 0]) > 1.5 * np.ptp(seen.places[members, 0])
    assert real.click("All cells").text("#sentence").startswith("The cells form")


def test_ribbons_take_a_column_or_a_gene_and_other_labels_join_as_a_column(real, ifnb, fit):
    real.open("view=hierarchy&levels=1&levels=2").choose("paint", "stim")
    assert {trace["fillcolor"][:7] for trace in real.traces(0) if trace.get("fill")} == set(palettes.HUES[:2])
    means = ch.smooth(ifnb, "CD3D", method="raw").groupby(fit.levels["level_1"]).transform("mean")
    drawn = real.choose("paint", "The gene").drawn(0, 2800)
    drawn.assert_shows(means, means.min(), means.max(), ramp=palettes.MEASURE.light)

    real.choose("compare", "cell_type")
    assert f"index of {adjusted_rand_score(fit.levels['level_1'], ifnb.obs['cell_type']):.2f}" in real.text("#notes")
    assert real.trace(0, "groups")["x"].count(2) == 13
    coarse = real.choose("compare", "Leiden clusters").trace(0, "groups")["x"].count(2)
    assert real.type_into("resolution", 4).trace(0, "groups")["x"].count(2) > coarse > 3


@pytest.mark.filterwarnings("ignore:Not converged")
def test_uncertainty_other_fits_and_a_graph_layout(visit, serve, simulated):
    board = visit(serve(simulated.copy()).address).open("view=hierarchy&map=pcs&level=0").tab("Uncertainty")
    fit, plain = ch.fit_hierarchy(simulated), ch.fit_hierarchy(simulated.copy(), degree_corrected=False, seed=2)
    board.drawn(0, 600).assert_shows(ch.cell_affinity(simulated).stability(), 0, 1)
    posterior = ch.sample_hierarchy(simulated.copy())
    marginals = posterior.group_marginals(0)
    np.testing.assert_allclose(board.traces(0)[0]["y"], marginals[marginals > 0])
    assert posterior.verdict in board.text("#sentence")

    assert len(board.open("view=hierarchy&map=pcs&tab=uncertainty&rounds=40").traces(1)[0]["y"]) == 40
    assert len(board.click("Sample four times as long").traces(1)[0]["y"]) == 160

    lengths = {row[0]: row[1] for row in board.tab("Compare fits").rows()}
    assert lengths["Degree-corrected, seed 0"] == f"{fit.description_length:,.0f}"
    assert lengths["Not corrected, seed 2"] == f"{plain.description_length:,.0f}"

    ch.draw_graph(simulated, layout="sfdp", use_tree=True)
    places = board.more().choose("map", "Spring layout, from the tree").view("smooth").drawn(0, 600).places
    assert np.corrcoef(places[:, 0], simulated.obsm["X_draw_graph_sfdp"][:, 0])[0, 1] > 0.9999

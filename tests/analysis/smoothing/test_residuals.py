import numpy as np
import pytest
from anndata import AnnData
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import cellhood as ch
from cellhood.analysis.smoothing.count_model import CountModel
from cellhood.analysis.smoothing.inputs import others_matrix
from cellhood.analysis.smoothing.residuals import DISPERSION_GRID, LeaveOneOut
from cellhood.analysis.smoothing.uniformity import calibrated_check, plain_check


@pytest.mark.parametrize(
    ("dispersion", "pmf", "residual"),
    [(0, "dpois", "resid_pois"), (0.3, "dnbinom_a", "resid_nb"), (1, "dnbinom_1", "")],
)
def test_plugin_models_match_the_reference(control, gene, reference, dispersion, pmf, residual):
    table = ch.residuals(control, gene, model="plugin", dispersion=dispersion)
    np.testing.assert_array_equal(table["count"], reference["count"])
    np.testing.assert_allclose(table["expected"] / control.X.sum(axis=1).A1, reference["loo_rate"], rtol=1e-6)
    np.testing.assert_allclose(table["pmf"], reference[pmf], rtol=1e-6, atol=1e-300)
    if residual:
        np.testing.assert_allclose(table["residual"], reference[residual], rtol=1e-6)


def test_the_predictive_model_matches_the_reference(control, gene, reference):
    table = ch.residuals(control, gene, dispersion=0.3)
    pmf, below, above = (reference[f"pred_{name}"].to_numpy() for name in ("pmf", "below", "above"))
    np.testing.assert_allclose(table["pmf"], pmf, rtol=1e-6)
    np.testing.assert_allclose(table["pvalue"], np.minimum(1, 2 * np.minimum(below, above) + pmf), rtol=1e-6)
    np.testing.assert_allclose(table["tail"], above + np.random.default_rng(0).random(1000) * pmf, rtol=1e-6)
    assert np.isfinite(table).all(axis=None)


def test_the_fit_finds_the_best_dispersion_on_the_whole_grid(control, gene):
    with np.errstate(divide="ignore"):
        scores = [np.log(ch.residuals(control, gene, dispersion=value)["pmf"]).sum() for value in DISPERSION_GRID]
    assert ch.residuals(control, gene).attrs["dispersion"] == DISPERSION_GRID[np.argmax(scores)]


@given(mean=st.floats(1e-3, 300), dispersion=st.one_of(st.just(0), st.floats(1e-3, 50)))
def test_the_count_model_agrees_with_scipy(mean, dispersion):
    counts = np.array([0.0, 1, 2, 7, 40])
    law = stats.nbinom(1 / dispersion, 1 / (1 + dispersion * mean)) if dispersion else stats.poisson(mean)
    model = CountModel(np.full(5, mean), np.full(5, float(dispersion)))
    np.testing.assert_allclose(model.log_pmf(counts), law.logpmf(counts), rtol=1e-7, atol=1e-9)
    np.testing.assert_allclose(model.tails(counts, law.pmf(counts)), [law.cdf(counts - 1), law.sf(counts)], rtol=1e-6)


def one_rate(mean, dispersion, n_cells=4000):
    """Simulated cells that all have one true rate of gene "0", at random places."""
    random = np.random.default_rng(5)
    depth = random.lognormal(0, 0.4, n_cells)
    noise = random.gamma(1 / dispersion, dispersion, n_cells) if dispersion else 1
    adata = AnnData(random.poisson(np.column_stack([mean * depth * noise, 3000 * depth])).astype(float))
    adata.obsm["X_pca"] = random.normal(size=(n_cells, 5))
    return adata


@pytest.mark.parametrize(("mean", "dispersion"), [(0.1, 0), (5, 0), (2, 0.3), (2, 1)])
def test_tails_are_uniform_under_the_model(mean, dispersion):
    table = ch.residuals(one_rate(mean, dispersion), "0")
    assert stats.kstest(table["tail"], "uniform").pvalue > 0.01
    assert (table["pvalue"] < 0.05).mean() < 0.06
    assert table.attrs["dispersion"] == pytest.approx(dispersion, rel=0.25, abs=0.15 / mean)


def test_a_wrong_model_shows_in_the_tails():
    assert (ch.residuals(one_rate(2, 1), "0", dispersion=0)["tail"] < 0.001).mean() > 0.01


def test_a_sparse_gene_takes_the_default_dispersion_and_says_so():
    with pytest.warns(ch.DataWarning, match="too few to fit"):
        assert ch.residuals(one_rate(0.005, 0), "0").attrs["dispersion"] == 0.3


def checked(adata, **options):
    others = others_matrix(adata.obsm["X_pca"], 30, 0)
    return LeaveOneOut.build(others, adata.X.sum(axis=1)).residuals(adata.X[:, 0], **options)


def test_the_qq_plot_thins_the_bulk_but_not_the_tail():
    result = checked(one_rate(2, 0.3))
    qq = calibrated_check(result)
    assert len(qq.ranks) <= 250
    np.testing.assert_allclose(10 ** -qq.observed[:150], np.sort(result.tail)[:150])
    np.testing.assert_allclose(10 ** -qq.band_low[0], stats.beta(1, 4000).ppf(0.975))
    assert 10 ** -qq.expected[-1] == pytest.approx(1 - 0.5 / 4000)


def test_plain_probabilities_are_far_from_flat_but_match_their_simulated_reference():
    qq = plain_check(checked(one_rate(50, 0), dispersion=0))
    assert qq.heights[0] > 0.5 * 4000
    np.testing.assert_allclose(qq.heights, qq.expected_heights, atol=80)
    assert ((qq.band_low <= qq.observed) & (qq.observed <= qq.band_high)).mean() > 0.7
    wrong = plain_check(checked(one_rate(50, 0.3), dispersion=0))
    assert (wrong.observed > wrong.band_high)[:150].all()

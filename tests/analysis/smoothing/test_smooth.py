import numpy as np
import pytest
from anndata import AnnData
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import cellhood as ch
from cellhood.analysis.smoothing.inputs import counts_and_totals

COLUMNS = {
    "raw": "lognorm",
    "mean_of_logs": "mean_of_logs",
    "pooled": "pooled",
    "tricube": "tricube",
    "shifted_tricube": "tricube_shifted",
}


@pytest.mark.parametrize("method", COLUMNS)
def test_matches_the_reference(control, gene, reference, method):
    values = ch.smooth(control, gene, method=method)
    assert values.index.equals(control.obs_names)
    np.testing.assert_allclose(values, reference[COLUMNS[method]], rtol=1e-6)


@given(seed=st.integers(0, 1000), method=st.sampled_from(list(COLUMNS)), k=st.integers(2, 19), spread=st.integers(1, 9))
def test_values_stay_within_the_raw_range_even_among_coincident_cells(seed, method, k, spread):
    random = np.random.default_rng(seed)
    adata = AnnData(random.poisson(1.0, (40, 3)) + np.array([0.0, 1, 1]))
    adata.obsm["X_pca"] = random.integers(spread, size=(40, 2)).astype(float)
    raw, values = ch.smooth(adata, "0", method="raw"), ch.smooth(adata, "0", method=method, k=k)
    assert values.between(raw.min() - 1e-9, raw.max() + 1e-9).all()


def test_pooling_comes_closest_to_the_truth(simulated):
    truth = np.log1p(1e4 * ch.true_rate(simulated, "CD3D"))
    errors = [(ch.smooth(simulated, "CD3D", method=method) - truth).std() for method in ("raw", "pooled")]
    assert errors[1] < errors[0] / 2


def test_unprepared_counts_give_the_same_and_stay_unchanged(simulated):
    bare = AnnData(sparse.vstack([simulated.X, sparse.csr_matrix((1, 500))], format="csr"), var=simulated.var[[]])
    with pytest.warns(ch.DataWarning, match="Left out 1 of 601"):
        np.testing.assert_array_equal(ch.smooth(bare, "gnly"), ch.smooth(simulated, "GNLY"))
    assert (bare.n_obs, list(bare.obsm)) == (601, [])


def test_new_coordinates_are_never_answered_from_the_old_ones(simulated):
    before = ch.smooth(simulated, "CD3D")
    simulated.obsm["X_pca"][:] = simulated.obsm["X_pca"][::-1].copy()
    assert np.corrcoef(before, ch.smooth(simulated, "CD3D"))[0, 1] < 0.5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"gene": "CD3DD"}, "did you mean CD3D"),
        ({"gene": 3}, "No gene is called '3'"),
        ({"k": 601}, "only 600 cells"),
        ({"k": 2.5}, "whole number"),
        ({"method": "magic"}, "no method called 'magic'"),
        ({"use_rep": "X_none"}, "no embedding called"),
    ],
)
def test_bad_options_are_refused_by_cause(simulated, options, cause):
    with pytest.raises(ch.InputError, match=cause):
        ch.smooth(simulated, **{"gene": "CD3D"} | options)


@pytest.mark.parametrize(
    ("dtype", "most"), [("float32", 9), ("float32", 10**7), ("float64", 10**9), ("uint8", 255), ("int32", 10**9)]
)
def test_counts_and_totals_are_exact_in_any_type_and_at_any_depth(dtype, most):
    random = np.random.default_rng(0)
    dense = (random.integers(most, size=(2500, 70)) * (random.random((2500, 70)) < random.random((2500, 1)))).astype(
        dtype
    )
    counts, totals = counts_and_totals(sparse.csr_matrix(dense), (0, 33, 69))
    np.testing.assert_array_equal(counts, dense[:, [0, 33, 69]].sum(axis=1, dtype=float))
    np.testing.assert_array_equal(totals, dense.sum(axis=1, dtype=float))


@pytest.mark.parametrize("method", ["pooled", "tricube", "mean_of_logs"])
def test_blocks_of_cells_give_the_same_values(simulated, monkeypatch, method):
    whole = ch.smooth(simulated, "CD3D", method=method)
    monkeypatch.setattr("cellhood.analysis.smoothing.smoothers._CELLS_AT_ONCE", 70)
    np.testing.assert_array_equal(ch.smooth(simulated, "CD3D", method=method), whole)


def test_new_totals_are_never_answered_from_the_old_ones(simulated):
    before = ch.smooth(simulated, "CD3D")
    simulated.X.data *= 2
    np.testing.assert_allclose(ch.smooth(simulated, "CD3D"), before)


def test_a_matrix_of_flags_is_not_counts(simulated):
    with pytest.raises(ch.InputError, match="no raw counts"):
        counts_and_totals(simulated.X > 0, (0,))


def test_a_sparse_embedding_serves_as_a_dense_one(simulated):
    simulated.obsm["X_sparse"] = sparse.csr_matrix(simulated.obsm["X_pca"])
    np.testing.assert_array_equal(ch.smooth(simulated, "CD3D", use_rep="X_sparse"), ch.smooth(simulated, "CD3D"))

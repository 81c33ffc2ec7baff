import numpy as np
import pytest

from cellhood.analysis.batch import sampling


@pytest.fixture
def cells():
    """Coordinates, three unequal batches that are partly apart, and two cell types that are far apart."""
    random = np.random.default_rng(0)
    codes = np.r_[0:3, random.choice(3, 597, p=[0.45, 0.3, 0.25])]
    types = random.integers(2, size=600)
    points = random.normal(size=(600, 6))
    points[:, 0] += 20 * types
    points[:, 1] += 0.7 * codes
    return points, codes, types


@pytest.fixture
def afford_only_200(monkeypatch):
    """Make 600 cells too many to test all."""
    monkeypatch.setattr(sampling, "LEAST_SAMPLE", 50)
    monkeypatch.setattr(sampling, "MAX_PAIRS", 200 * 600)
    monkeypatch.setattr(sampling, "MAX_SCREENED_PAIRS", 200 * 600)

"""What a lesson can quote of a view. Results of single cells are summed up over the selection, if there is one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cellhood.analysis.arrays import Floats, Integers, Mask
from cellhood.analysis.batch.comparison import SpaceScores
from cellhood.analysis.batch.kbet import KbetResult
from cellhood.analysis.conditions.pooled import donor_levels
from cellhood.analysis.counts import level
from cellhood.analysis.errors import InputError
from cellhood.analysis.explorer import batch, choices, conditions, hierarchy, smoothing
from cellhood.analysis.explorer.columns import Groups
from cellhood.analysis.explorer.selection import selection_of
from cellhood.analysis.explorer.space import Space
from cellhood.analysis.hierarchy.posterior import Posterior
from cellhood.analysis.hierarchy.tree import Tree, adjusted_rand
from cellhood.analysis.lessons.lesson import Unit
from cellhood.analysis.smoothing.residuals import Residuals
from cellhood.analysis.smoothing.scan import RARE
from cellhood.analysis.smoothing.smoothers import Smoother


@dataclass(frozen=True)
class Result:
    unit: Unit
    of: Callable[[Space], float | np.number | str]


def _chosen(space: Space) -> Mask:
    selection = selection_of(space)
    if space.state.select and not (selection and selection.members.any()):
        raise InputError("The selection holds none of these cells; select others.")
    return selection.members if selection else np.ones(space.n_cells, bool)


def _column(space: Space, field: str) -> Groups:
    if not (column := space.groupings.get(getattr(space.state, field))):
        raise InputError(f"This result needs a column for {field}; set that field in the view.")
    return column


def _agreement(first: Integers, second: Integers) -> float:
    known = (first >= 0) & (second >= 0)
    return adjusted_rand(first[known], second[known])


def _gene(space: Space) -> smoothing.Expression:
    return smoothing.expression(space, thin=space.state.thin)


def _smoother(space: Space) -> Smoother:
    return smoothing.smoother(space, space.state.method)[0]


def _values(space: Space) -> Floats:
    gene = _gene(space)
    return _smoother(space)(gene.counts, gene.totals)[_chosen(space)]


def _pooled_level(space: Space) -> float:
    gene, chosen = _gene(space), _chosen(space)
    return float(level(gene.counts[chosen].sum(), gene.totals[chosen].sum()))


def _scores(space: Space) -> smoothing.ScoreCurve:
    gene, whole = smoothing.judged(space, thin=space.state.thin)
    return smoothing.scores_by_k(space, gene, space.points(whole), space.within_reach(space.state.k)[0])


def _residuals(space: Space) -> Residuals:
    gene, whole = smoothing.judged(space)
    return smoothing.residuals(space, gene, space.points(whole), space.within_reach(space.state.k)[0])[1]


def _possible(space: Space) -> Mask:
    return _chosen(space) & ~_residuals(space).impossible


def _between(space: Space) -> tuple[Space, Integers]:
    space = space.variant(view="smooth", tab="conditions")
    return space, conditions.side_labels(space)


def _differences(space: Space) -> Floats:
    space, labels = _between(space)
    gene = smoothing.expression(space)
    reference, treated = conditions.sides(space, labels).levels(gene.counts, gene.totals, space.state.k)
    return (treated - reference)[_chosen(space)]


def _noise_floor(space: Space) -> float:
    space, labels = _between(space)
    gene = smoothing.expression(space)
    return conditions.sides(space, labels).noise_floor(gene.counts, gene.totals, space.state.k)


def _same_type(space: Space) -> float:
    space, labels = _between(space)
    types = _column(space, "cluster").codes
    cells = np.flatnonzero(_chosen(space) & (types >= 0))
    across = conditions.sides(space, labels).indices[0, 1 - labels[cells], cells, : space.state.k]
    return (types[across] == types[cells, None]).mean()


def _most_changed(space: Space) -> str:
    space, labels = _between(space)
    if len(np.unique(labels[chosen := _chosen(space)])) < 2:
        raise InputError("The selection has cells of only one condition; select others.")
    reference, treated = conditions.levels_of_all_genes(space, labels, chosen)
    return space.dataset.genes.labels[np.abs(treated - reference).argmax()]


def _donor_differences(space: Space) -> Floats:
    space, labels = _between(space)
    gene, donors, sides = smoothing.expression(space), _column(space, "donor"), np.where(_chosen(space), labels, -1)
    reference, treated = donor_levels(gene.counts, gene.totals, sides, donors.codes, len(donors.labels))
    return (treated - reference)[~np.isnan(treated - reference)]


def _kbet(space: Space) -> KbetResult:
    return batch.kbet(space, batch.sample(space))


def _lisi(space: Space) -> SpaceScores:
    tested = batch.sample(space)
    return batch.space_scores(space, tested, space.state.space, batch.shared_k(space, tested))


def _tree(space: Space) -> Tree:
    return hierarchy.hierarchy(space).tree


def _level(space: Space) -> int:
    if space.state.level is None:
        raise InputError("This result is of one level; add level=N to the placeholder or the view.")
    return min(space.state.level, _tree(space).top)


def _compared(space: Space) -> Groups:
    return hierarchy.leiden(space) if space.state.compare == choices.LEIDEN else _column(space, "compare")


def _agreements(space: Space) -> list[float]:
    tree, codes = _tree(space), _compared(space).codes
    return [_agreement(labels, codes) for labels in tree.labels[: tree.top + 1]]


def _purity(space: Space) -> float:
    groups, codes = _tree(space).labels[_level(space)], _compared(space).codes
    table = np.zeros((groups.max() + 1, codes.max() + 1))
    np.add.at(table, (groups[codes >= 0], codes[codes >= 0]), 1)
    return table.max(axis=1).sum() / table.sum()


def _seed_agreement(space: Space) -> float:
    trees = [hierarchy.hierarchy(space, f"corrected-{seed}").tree for seed in (0, 1)]
    return _agreement(*(tree.labels[min(_level(space), tree.top)] for tree in trees))


def _description_length(space: Space) -> float:
    if (lengths := hierarchy.hierarchy(space).lengths) is None:
        raise InputError("A stored hierarchy has no description length; set fit to corrected-0 in the view.")
    return lengths.sum()


def _posterior(space: Space) -> Posterior:
    return hierarchy.posterior(space, hierarchy.hierarchy(space))


def _sampled_groups(space: Space) -> tuple[int, int]:
    return _posterior(space).group_interval(_level(space))


RESULTS = {
    "cells": Result("count", lambda space: _chosen(space).sum()),
    "depth": Result("count", lambda space: np.median(_gene(space).totals[_chosen(space)])),
    "detected": Result("share", lambda space: (_gene(space).counts[_chosen(space)] > 0).mean()),
    "mean_count": Result("number", lambda space: _gene(space).counts[_chosen(space)].mean()),
    "mean_level": Result("number", lambda space: _values(space).mean()),
    "spread": Result("number", lambda space: _values(space).std()),
    "pooled_level": Result("number", _pooled_level),
    "own_weight": Result("share", lambda space: _smoother(space).own_weight),
    "effective_size": Result("number", lambda space: _smoother(space).effective_size),
    "best_k": Result("count", lambda space: _scores(space).best),
    "score_below_best": Result("count", lambda space: _scores(space).relative.max()),
    "correlation": Result("signed", lambda space: smoothing.correlation(space).smoothed),
    "chance_correlation": Result("number", lambda space: smoothing.correlation(space).null_limit(smoothed=True)),
    "dispersion": Result("number", lambda space: _residuals(space).dispersion),
    "improbable": Result("share", lambda space: (_residuals(space).pmf[_chosen(space)] < 0.05).mean()),
    "impossible": Result("count", lambda space: _residuals(space).impossible[_chosen(space)].sum()),
    "outliers": Result("count", lambda space: (_residuals(space).tail[_possible(space)] < RARE).sum()),
    "chance_outliers": Result("number", lambda space: RARE * _possible(space).sum()),
    "residual_spread": Result("number", lambda space: _residuals(space).residual[_possible(space)].std()),
    "difference": Result("signed", lambda space: np.median(_differences(space))),
    "noise_floor": Result("number", _noise_floor),
    "higher": Result("share", lambda space: (_differences(space) > _noise_floor(space)).mean()),
    "lower": Result("share", lambda space: (_differences(space) < -_noise_floor(space)).mean()),
    "same_type": Result("share", _same_type),
    "most_changed": Result("text", _most_changed),
    "donors": Result("count", lambda space: len(_donor_differences(space))),
    "donors_higher": Result("count", lambda space: (_donor_differences(space) > 0).sum()),
    "batches": Result("count", lambda space: len(batch.sample(space).names)),
    "confounding": Result(
        "number", lambda space: _agreement(_column(space, "batch").codes, _column(space, "condition").codes)
    ),
    "batch_k": Result("count", lambda space: _kbet(space).params.k),
    "rejection": Result("share", lambda space: _kbet(space).rejection_rate),
    "shuffled_rejection": Result("share", lambda space: _kbet(space).expected_rate),
    "cluster_rejection": Result("share", lambda space: batch.per_cluster(space, batch.sample(space)).mean_rate),
    "batch_variance": Result("share", lambda space: batch.components(space, batch.sample(space))[0].batch_variance),
    "silhouette": Result("signed", lambda space: batch.components(space, batch.sample(space))[1].width),
    "ilisi": Result("number", lambda space: _lisi(space).ilisi),
    "clisi": Result("number", lambda space: _lisi(space).clisi),
    "levels": Result("count", lambda space: _tree(space).top + 1),
    "groups": Result("count", lambda space: len(_tree(space).sizes[_level(space)])),
    "group_size": Result("count", lambda space: _tree(space).sizes[_level(space)].mean()),
    "description_length": Result("count", _description_length),
    "compared_groups": Result("count", lambda space: len(_compared(space).present)),
    "agreement": Result("number", lambda space: _agreements(space)[_level(space)]),
    "best_agreement": Result("number", lambda space: max(_agreements(space))),
    "best_level": Result("count", lambda space: _tree(space).numbers[np.argmax(_agreements(space))]),
    "purity": Result("share", _purity),
    "seed_agreement": Result("number", _seed_agreement),
    "stable": Result(
        "share", lambda space: (hierarchy.stability(space, hierarchy.hierarchy(space))[_chosen(space)] == 1).mean()
    ),
    "fewest_sampled": Result("count", lambda space: _sampled_groups(space)[0]),
    "most_sampled": Result("count", lambda space: _sampled_groups(space)[1]),
    "r_hat": Result("number", lambda space: _posterior(space).worst_r_hat),
}

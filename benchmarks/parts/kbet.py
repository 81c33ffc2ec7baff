"""kBET.

On 30 PCs, with the neighbour search: cellhood's is exact and scib-metrics' approximate. In the comparisons both test
every cell, with `adapt=False`. scib-metrics has no curve over k, so it is shown both with a search for each k and with
its widest search cut by hand. The check is on the rejection rates.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

import cellhood as ch
from benchmarks.harness import inputs
from benchmarks.harness.bench import Bench, compared
from benchmarks.harness.child import Step, Steps, timed
from benchmarks.harness.environments import SCIB
from benchmarks.harness.results import Check, Row
from benchmarks.peers import scib

K, CURVE, MILLION = 50, list(range(10, 160, 5)), 1_000_000
_AGREEMENT = 0.01  # an approximate search changes a few neighbourhoods


def own_rates(components: str, sizes: list[int], runs: int) -> Steps:
    given = np.load(components)
    points, batch = given["points"], given["batch"]

    def rates() -> Step:
        result = ch.kbet(points, batch, k=sizes, adapt=False)
        assert len(result.tested) == len(points), "scib-metrics tests every cell, so this must too"
        return {"rates": result.curve["observed"].to_numpy()}

    return {"rates": timed(rates, runs)}


def own_default(components: str, runs: int) -> Steps:
    from cellhood.analysis.batch.kbet import evaluate, rate_curve

    given, results = np.load(components), []
    points, batch = given["points"], given["batch"]
    default = timed(lambda: results.append(ch.kbet(points, batch)), runs)
    mixing = results[-1].mixing

    def move_alpha() -> None:
        rate_curve(mixing, alpha=0.01)
        evaluate(mixing, alpha=0.01).pvalues  # noqa: B018  # computed when read

    move_k = timed(lambda: {"pvalues": evaluate(mixing, k=results[-1].params.k).pvalues}, 30)
    return {"default": default, "k": move_k, "α": timed(move_alpha, 30)}


def resampled(components: str, n_cells: int) -> tuple[np.ndarray, np.ndarray]:
    """More cells, with enough noise that a cell's copies are not its only neighbours."""
    given, random = np.load(components), np.random.default_rng(0)
    points, cells = given["points"], random.integers(len(given["points"]), size=n_cells)
    return points[cells] + random.normal(0, points[:, -1].std(), (n_cells, points.shape[1])), given["batch"][cells]


def own_resampled(components: str, n_cells: int) -> Steps:
    many = resampled(components, n_cells)
    return {"default": timed(lambda: {"n_tested": len(ch.kbet(*many).tested)}, 1)}


def same_rates(ours: Step, theirs: Step) -> Check:
    gap, low, high = np.abs(ours["rates"] - theirs["rates"]).max(), ours["rates"].min(), ours["rates"].max()
    rates = f"rate {low:.3f}" if len(ours["rates"]) == 1 else f"rates {low:.2f} to {high:.2f}"
    return Check(f"{rates}, within {gap:.4f} of the peer's", gap <= _AGREEMENT)


def rows(bench: Bench) -> Iterator[Row]:
    plan = bench.plan
    (mixed,) = bench.untuned("mixed")
    usual = bench.usual(plan.medium, plan.named, needs="batch")
    similar = [cells if cells.source else bench.untuned("mixed", size=cells.n_cells)[0] for cells in usual]
    for cells in [*similar, *bench.untuned("many", "unbalanced")]:
        given = {"components": bench.derived(cells, inputs.components)}
        given["runs"] = 1 + (1 if bench.is_large(cells) and not plan.is_thorough else plan.runs)
        curve = CURVE[: 3 if plan.is_quick else None] if cells == mixed else []
        theirs = bench.measure(scib.kbet, SCIB, **given, k=K, curve=curve)
        ours = bench.measure(own_rates, **given, sizes=[K])["rates"]
        beside = partial(Row, peer="scib-metrics", check=compared(same_rates, ours, theirs["one"]))
        faster = 2 if bench.is_medium(cells) else 1 if cells.n_cells == plan.named else None
        yield beside(f"k = {K}, {cells}, warm", ours.warm, theirs=theirs["one"].warm, faster=faster)
        if curve:
            yield beside(f"k = {K}, {cells}, cold", ours.cold, theirs=theirs["one"].cold)
            ours = bench.measure(own_rates, **given, sizes=curve)["rates"].warm
            for way, timing in (("a search for each", theirs["each"]), ("one search", theirs["curve"].warm)):
                what, check = (
                    f"{len(curve)} values of k to {curve[-1]}, {cells}, warm",
                    compared(same_rates, ours, timing),
                )
                yield Row(what, ours, f"scib-metrics, {way}", timing, 20, check=check)
        if not bench.is_large(cells):
            steps = bench.measure(own_default, **given)
            within = 2 if bench.is_medium(cells) else 0.15 if cells.n_cells <= 1.5 * plan.small else None
            yield Row(f"Default call with automatic k, {cells}, warm", steps["default"].warm, within=within)
            for slider in ("k", "α") if curve else ():
                yield Row(f"A move of the {slider} slider without drawing, {cells}", steps[slider].warm, within=0.01)
    components = bench.derived(mixed, inputs.components)
    n_cells = plan.large if plan.is_quick else MILLION
    most = bench.measure(own_resampled, components=components, n_cells=n_cells)["default"]
    tested = "" if most.problem else f", of which {most.answer['n_tested']:,} are tested"
    yield Row(f"Default call, {n_cells:,} simulated cells{tested}, cold", most, within=120, within_bytes=4e9)

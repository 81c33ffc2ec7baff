"""Squared distances from a block of queries to the points that may be nearest to them.

A pair is one integer: the bits of its squared distance, the lowest of them replaced by the point's row number.
numpy sorts integers several times faster than it sorts indices, and ties come out in row order. Distances that
agree to about ten digits therefore count as tied. All classes give a pair the same bits.
"""

import math
from collections.abc import Iterator
from threading import Lock

import numpy as np
import scipy.linalg  # noqa: F401  numba multiplies with scipy's BLAS, whose threads can be limited only once loaded

from cellhood.analysis.arrays import Floats, Integers, Mask
from cellhood.analysis.compiled import kernel

NO_PAIR = np.iinfo(np.int64).max
_PAIRS_IN_BLOCK = 1 << 19
_TILE = 256
_DIMENSIONS_AT_ONCE = 6
_GROUPS_IN_TILE = 32
_LARGEST_GROUP = 16


def row_bits(n_points: int) -> int:
    """The bits of a pair that hold the row number."""
    return (1 << n_points.bit_length()) - 1


class AllPairs:
    """Every point is a candidate: for neighbourhoods that hold a good part of the data."""

    def __init__(self, points: Floats) -> None:
        self._n_points, n_dimensions = points.shape
        self._padding = -n_dimensions % _DIMENSIONS_AT_ONCE
        padded = np.pad(points, [(0, -len(points) % _TILE), (0, self._padding)])
        self._tiles = np.ascontiguousarray(padded.reshape(-1, _TILE, padded.shape[1]).transpose(0, 2, 1))
        self.block = max(8, _PAIRS_IN_BLOCK // len(points))

    def of(self, asking: Floats, own: Integers) -> Iterator[Integers]:
        """A row of pairs for each query, without the point numbered `own` (-1 for none)."""
        pairs = np.empty((len(asking), len(self._tiles) * _TILE), np.int64)
        _pack_all(np.pad(asking, [(0, 0), (0, self._padding)]), self._tiles, row_bits(self._n_points), pairs)
        pairs[:, self._n_points :] = pairs[own >= 0, own[own >= 0]] = NO_PAIR
        yield pairs


class ScreenedPairs:
    """A single-precision matrix product rules out most points, with a margin that covers its rounding.

    Points are taken in small groups, of which only the least rough distance is kept. If m groups come within some
    distance, so do m points; the groups beyond it cannot hold one of the m nearest.
    """

    block = 128

    def __init__(self, points: Floats, queries: Floats, n_nearest: int) -> None:
        self._n_points = len(points)
        # Larger groups make fewer minima to rank, and more points to measure exactly. The kernels take four at once.
        self._group = 4 * max(1, min(_LARGEST_GROUP // 4, round(math.sqrt(len(points) / n_nearest) / 8)))
        tile = self._group * _GROUPS_IN_TILE
        self._points = np.pad(points, [(0, -len(points) % tile), (0, 0)])
        # Counted from 0, so one group is to spare for the query itself.
        self._rank = min(n_nearest, len(self._points) // self._group - 1)
        self._centre = points.mean(axis=0)
        self._scale = max(np.abs(rows - self._centre).max(initial=0) for rows in (points, queries)) or 1.0
        # In any order of summing, a rough squared distance is off by less than e (|q| + |p|)^2, and with
        # |p| <= |q| + d that is at most 8 e |q|^2 + 2 e d^2. `_rows` adds a constant for underflow.
        self._error = (points.shape[1] + 8) * float(np.finfo(np.float32).eps)
        scaled, norms = self._scaled(points)
        columns = np.zeros((len(self._points), points.shape[1] + 2), np.float32)
        columns[: len(points)] = np.column_stack([-2 * scaled, norms, np.ones(len(points))])
        columns[len(points) :, -2] = 1e30
        by_member = columns.reshape(-1, _GROUPS_IN_TILE, self._group, columns.shape[1]).transpose(0, 3, 2, 1)
        self._tiles = np.ascontiguousarray(by_member.reshape(-1, columns.shape[1], tile))

    def of(self, asking: Floats, own: Integers) -> Iterator[Integers]:
        """As `AllPairs.of`, in several parts if ties leave many candidates."""
        near = self._near_groups(asking)
        width = int(np.count_nonzero(near, axis=1).max()) * self._group
        step = max(1, _PAIRS_IN_BLOCK // width)
        for start in range(0, len(asking), step):
            part = slice(start, start + step)
            squared = np.zeros((len(near[part]), width))
            others = np.full(squared.shape, self._n_points)
            entries = np.flatnonzero(near[part])
            _measure_groups(asking[part], self._points, entries, near.shape[1], self._group, squared, others)
            pairs = squared.view(np.int64) & ~row_bits(self._n_points) | others
            pairs[(others >= self._n_points) | (others == own[part, None])] = NO_PAIR
            yield pairs

    def _scaled(self, rows: Floats) -> tuple[Floats, Floats]:
        scaled = (rows - self._centre) / self._scale
        return scaled, np.einsum("ij,ij->i", scaled, scaled)

    def _rows(self, asking: Floats) -> tuple[Floats, Floats]:
        """The queries' side of the product, and the part of its error that does not grow with the distance."""
        scaled, norms = self._scaled(asking)
        return np.column_stack([scaled, np.ones(len(asking)), norms]).astype(
            np.float32
        ), 8 * self._error * norms + 1e-30

    def _rough_limits(self, scaled_squared: Floats, slack: Floats) -> Floats:
        """The most that the product can give for these true squared distances."""
        return (scaled_squared * (1 + 2 * self._error) + slack).astype(np.float32)

    def _near_groups(self, asking: Floats) -> Mask:
        rows, slack = self._rows(asking)
        by_tile = np.full((len(rows), len(self._tiles), _GROUPS_IN_TILE), np.inf, np.float32)
        rough = np.empty((len(rows), self._group, _GROUPS_IN_TILE), np.float32)
        _group_minima(rows, self._tiles, rough.reshape(len(rows), -1), rough, by_tile)
        least = by_tile.reshape(len(rows), -1)
        ranked = np.partition(least, self._rank, axis=1)[:, self._rank]
        return least <= self._rough_limits((ranked + slack) / max(1 - 2 * self._error, 1e-9), slack)[:, None]


class PairsInReach(ScreenedPairs):
    """Each point's pairs with all others within its own reach, comparing two points once instead of twice.

    Points are ordered by falling reach, so a later point's reach is covered by the earlier one's.
    """

    def __init__(self, points: Floats, squared_reach: Floats, capacity: int) -> None:
        self._order = np.argsort(-squared_reach)
        super().__init__(points[self._order], points, n_nearest=1)  # for large groups; nothing is ranked here
        self._bits = row_bits(len(points))
        # With the row bits set, so that pairs that count as tied are in or out together.
        self._limits = squared_reach[self._order].view(np.int64) | self._bits
        self._adding = Lock()
        self.pairs = np.full((len(points), capacity), NO_PAIR)
        self.counts = np.zeros(len(points), np.int64)  # above the capacity where pairs were lost

    def add(self, block: slice) -> None:
        """Compare a block of the ordered points with all later ones."""
        rows, slack = self._rows(self._points[block])
        reach = self._rough_limits(self._limits[block].view(np.float64) / self._scale / self._scale, slack)
        rough = np.empty((len(rows), self._group, _GROUPS_IN_TILE), np.float32)
        hits = np.empty((2 * rough.size, 2), np.int64)
        tile = block.start // self._tiles.shape[2]
        while tile < len(self._tiles):
            tile, n_hits = _rough_hits(rows, reach, self._tiles, tile, rough.reshape(len(rows), -1), rough, hits)
            first, second = hits[:n_hits, 0] + block.start, hits[:n_hits, 1]
            kept = (first < second) & (second < self._n_points)
            first, second, squared = first[kept], second[kept], np.empty(np.count_nonzero(kept))
            _measure_pairs(self._points, first, second, squared)
            distances = squared.view(np.int64) & ~self._bits
            for own, other in ((first, second), (second, first)):
                near = distances <= self._limits[own]
                with self._adding:
                    _append(self._order[own[near]], distances[near] | self._order[other[near]], self.pairs, self.counts)


@kernel
def _group_minima(rows: Floats, tiles: Floats, product: Floats, rough: Floats, least: Floats) -> None:
    """`rough` is `product` seen as rows x members x groups; `least` is rows x tiles x groups."""
    for tile in range(len(tiles)):
        np.dot(rows, tiles[tile], product)
        for row in range(len(rows)):
            for member in range(0, rough.shape[1], 4):
                for group in range(rough.shape[2]):
                    a, b = rough[row, member, group], rough[row, member + 1, group]
                    c, d = rough[row, member + 2, group], rough[row, member + 3, group]
                    # Unlike min(), this form runs on vectors.
                    a, c = a if a < b else b, c if c < d else d
                    a, b = a if a < c else c, least[row, tile, group]
                    least[row, tile, group] = a if a < b else b


@kernel
def _rough_hits(
    rows: Floats, reach: Floats, tiles: Floats, tile: int, product: Floats, rough: Floats, hits: Integers
) -> tuple[int, int]:
    """List (row, point) within reach, from `tile` on while `hits` has room; return the next tile and their number."""
    n_hits, n_members, n_groups = 0, rough.shape[1], rough.shape[2]
    while tile < len(tiles) and n_hits + rough.size <= len(hits):
        least = np.full((len(rows), 1, n_groups), np.inf, np.float32)
        _group_minima(rows, tiles[tile : tile + 1], product, rough, least)
        for row in range(len(rows)):
            for group in range(n_groups):
                if least[row, 0, group] <= reach[row]:
                    for member in range(n_members):
                        hits[n_hits, 0], hits[n_hits, 1] = row, (tile * n_groups + group) * n_members + member
                        n_hits += rough[row, member, group] <= reach[row]
        tile += 1
    return tile, n_hits


@kernel
def _measure_pairs(points: Floats, first: Integers, second: Integers, squared: Floats) -> None:
    for pair in range(len(first)):
        total = 0.0
        for dimension in range(points.shape[1]):
            total += (points[first[pair], dimension] - points[second[pair], dimension]) ** 2
        squared[pair] = total


@kernel
def _append(rows: Integers, values: Integers, table: Integers, counts: Integers) -> None:
    for entry in range(len(rows)):
        row = rows[entry]
        if counts[row] < table.shape[1]:
            table[row, counts[row]] = values[entry]
        counts[row] += 1


@kernel
def _measure_groups(
    asking: Floats, points: Floats, near: Integers, n_groups: int, size: int, squared: Floats, others: Integers
) -> None:
    """Measure the members of the groups in `near` (row * n_groups + group), four at once so that the sums overlap."""
    last_row = filled = 0
    for entry in near:
        row, group = entry // n_groups, entry % n_groups
        if row != last_row:
            last_row, filled = row, 0
        for other in range(group * size, (group + 1) * size, 4):
            a = b = c = d = 0.0
            for dimension in range(points.shape[1]):
                own = asking[row, dimension]
                a += (points[other, dimension] - own) ** 2
                b += (points[other + 1, dimension] - own) ** 2
                c += (points[other + 2, dimension] - own) ** 2
                d += (points[other + 3, dimension] - own) ** 2
            squared[row, filled], squared[row, filled + 1] = a, b
            squared[row, filled + 2], squared[row, filled + 3] = c, d
            for member in range(4):
                others[row, filled + member] = other + member
            filled += 4


@kernel
def _pack_all(asking: Floats, tiles: Floats, cell_bits: int, pairs: Integers) -> None:
    """Differences are squared directly: a matrix product would give identical cells unequal distances."""
    squared = np.empty(_TILE)
    bits = squared.view(np.int64)
    for number in range(len(tiles)):
        tile = tiles[number]
        for row in range(len(asking)):
            point = asking[row]
            for other in range(_TILE):
                squared[other] = 0.0
            for start in range(0, len(point), _DIMENSIONS_AT_ONCE):
                # The inner loop has a fixed length, so it is unrolled and the outer one runs on vectors.
                part, own = tile[start : start + _DIMENSIONS_AT_ONCE], point[start : start + _DIMENSIONS_AT_ONCE]
                for other in range(_TILE):
                    total = squared[other]
                    for dimension in range(_DIMENSIONS_AT_ONCE):
                        gap = part[dimension, other] - own[dimension]
                        total += gap * gap
                    squared[other] = total
            packed = pairs[row, number * _TILE : (number + 1) * _TILE]
            for other in range(_TILE):
                packed[other] = (bits[other] & ~cell_bits) | (number * _TILE + other)

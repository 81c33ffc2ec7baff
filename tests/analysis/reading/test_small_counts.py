import numpy as np
import pytest

from cellhood.analysis.reading.small_counts import small_counts

ZEROS = "0," * 40


def test_long_numbers_are_read_wherever_they_stand():
    values = np.random.default_rng(0).poisson(3, (30, 50))
    values[0, :2], values[7, -1], values[8, 0], values[-1, -1] = (10, 100), 999_999_999, 4056, 70
    lines = ["\t".join(map(str, row)) + "\n" for row in values]
    np.testing.assert_array_equal(small_counts(lines, "\t", 50), values)


@pytest.mark.parametrize(
    "end", ["1,2", "1\n", "1,2,3\n", "1.2\n", "1e2\n", "1 2\n", "-,2\n", "-1,2\n", ",2\n", "é\n", "1,4294967297\n"]
)
def test_anything_else_is_left_to_the_parser(end):
    assert small_counts([f"{ZEROS}1,2\n"] * 2, ",", 42).sum() == 6
    assert small_counts([f"{ZEROS}1,2\n", ZEROS + end], ",", 42) is None


def test_a_short_line_is_not_filled_from_a_long_one():
    assert small_counts(["1,2,3\n", "4\n"], ",", 2) is None

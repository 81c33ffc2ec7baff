"""Lines of UMI counts. Nearly all have one digit, so they can be sliced out of the text without parsing."""

import numpy as np

from cellhood.analysis.arrays import Integers

# Characters a value, with its delimiter. Beyond this, parsing is faster.
_LONGEST_MEAN = 2.3
_MOST_DIGITS = 9


def small_counts(lines: list[str], delimiter: str, width: int) -> Integers | None:
    """None unless each line is `width` plain whole numbers and ends in a newline, and few numbers are long."""
    if not delimiter.isascii() or sum(map(len, lines)) > _LONGEST_MEAN * width * len(lines):
        return None
    text = np.frombuffer("".join(lines).encode(), np.uint8)
    is_digit = text - ord("0") < 10
    # Without the digits that another follows, units and delimiters alternate.
    leading = np.flatnonzero(is_digit[:-1] & is_digit[1:])
    if len(text) - len(leading) != 2 * width * len(lines):
        return None
    pairs = np.delete(text, leading).reshape(len(lines), width, 2)
    units, fields = pairs[..., 0] - ord("0"), (leading - np.arange(len(leading))) // 2
    powers = np.searchsorted(fields, fields, "right") - np.arange(len(leading))
    separators = [ord(delimiter)] * (width - 1) + [ord("\n")]
    if (pairs[..., 1] != np.array(separators, np.uint8)).any() or units.max() > 9 or (powers >= _MOST_DIGITS).any():
        return None
    values = units.astype(np.int32)
    np.add.at(values.reshape(-1), fields, ((text[leading] - ord("0")) * 10**powers).astype(np.int32))
    return values

"""Numbers as people and spreadsheets write them."""

import math
import re
from collections.abc import Iterable
from unicodedata import normalize

_MISSING = {"", "na", "n/a", "#n/a", "nan", "<na>", "null", "-", "–", "—", "."}
_SPACING = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
_SHAPES = {
    "point": re.compile(r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?|[1-9]\d{0,2}(?:,\d\d\d?)*,\d{3}(?:\.\d*)?)"),
    "comma": re.compile(r"[+-]?(?:(?:\d+(?:,\d*)?|,\d+)(?:[eE][+-]?\d+)?|[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?)"),
}
MARKS = {"point": "A point: 1,234.5", "comma": "A comma: 1.234,5"}


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING


def as_number(text: str, mark: str) -> float | None:
    """NaN for a missing value, and None for what is no number with this decimal mark."""
    if is_missing(text):
        return math.nan
    plain = _SPACING.sub("", normalize("NFKC", text)).replace("−", "-")
    if not _SHAPES[mark].fullmatch(plain):
        return float(plain) if re.fullmatch(r"[+-]?inf", plain, re.IGNORECASE) else None
    return float(plain.replace(",", "") if mark == "point" else plain.replace(".", "").replace(",", "."))


def is_number(text: str) -> bool:
    return any(as_number(text, mark) is not None for mark in MARKS)


def has_mark(text: str) -> bool:
    return re.search(r"\d[.,]|[.,]\d", normalize("NFKC", text)) is not None


def fitting_marks(texts: Iterable[str]) -> list[str]:
    """The decimal marks with which every one of `texts` is a number."""
    marks = list(MARKS)
    for text in texts:
        if has_mark(text):
            marks = [mark for mark in marks if as_number(text, mark) is not None]
    return marks

"""Attributes that make an element change the view state when clicked; page.js acts on them."""

import json
from typing import Any


def sets(**changes: object) -> dict[str, Any]:
    return {"data-set": json.dumps(changes)}


def toggles(field: str, value: str) -> dict[str, Any]:
    """Set a field, or clear it if it already has this value."""
    return {"data-toggle": json.dumps([field, value])}

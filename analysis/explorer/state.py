"""The view state. The address bar is its serialisation, and everything on the page derives from it."""

import re
from typing import Annotated, Any, Literal
from urllib.parse import parse_qs, urlencode

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cellhood.analysis.batch.curve import MIN_K
from cellhood.analysis.smoothing.smoothers import Method

FORMAT_VERSION = 1
MAX_K = 100
MIN_ALPHA, MAX_ALPHA = 0.001, 0.2
STORED = "stored:"  # the start of a map or space that comes with the file

View = Literal["smooth", "residuals", "batch", "hierarchy"]
Text = Annotated[str, Field(max_length=500)]
Level = Annotated[int, Field(ge=0, le=100)]
_LISTS = ("cells", "levels")


class ViewState(BaseModel):
    """An empty text or None means "choose for me"."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    view: View = "smooth"
    gene: Text = ""
    cells: tuple[Text, ...] = Field(default=(), max_length=1000)  # groups as column=label; none means all cells
    map: Text = ""
    space: Text = ""
    order: Literal["shuffled", "high"] = "shuffled"
    select: Text = ""  # column=label, or a group of the hierarchy as level.group

    k: int = Field(default=30, ge=2, le=MAX_K)
    method: Method = "pooled"
    colour: Text = ""

    measure: Literal["pvalue", "residual"] = "pvalue"
    dispersion: float | None = Field(default=None, ge=0, le=100)

    batch: Text = ""
    batch_k: int | None = Field(default=None, ge=MIN_K, le=10_000_000)
    alpha: float = Field(default=0.05, ge=MIN_ALPHA, le=MAX_ALPHA)

    levels: tuple[Level, Level] | None = None

    @classmethod
    def from_address(cls, query: str) -> tuple["ViewState", list[str]]:
        """The state in an address's query, and a sentence for each part that had to be ignored."""
        given = parse_qs(query.removeprefix("?"))
        if given.get("v", [str(FORMAT_VERSION)]) != [str(FORMAT_VERSION)]:
            return cls(), ["This link was made by a newer cellhood; upgrade to open it."]
        fields = {
            name: given[name] if name in _LISTS else given[name][-1] for name in cls.model_fields if name in given
        }
        try:
            return cls.model_validate(fields), []
        except ValidationError as error:
            faults = {str(fault["loc"][0]): fault["msg"] for fault in error.errors()}
        valid = {name: value for name, value in fields.items() if name not in faults}
        notices = [f"Ignored {name} in the address: {fault[0].lower()}{fault[1:]}." for name, fault in faults.items()]
        return cls.model_validate(valid), notices

    def address(self) -> str:
        fields = {"view": self.view, **self.model_dump(exclude_defaults=True), "v": FORMAT_VERSION}
        return urlencode(fields, doseq=True)

    def but(self, **changes: Any) -> "ViewState":
        return self.model_copy(update=changes)

    @property
    def selected_group(self) -> tuple[int, int] | None:
        """The level and the number of the selected group of the hierarchy."""
        match = re.fullmatch(r"([0-9]+)\.([0-9]+)", self.select)
        return (int(match[1]), int(match[2])) if match else None

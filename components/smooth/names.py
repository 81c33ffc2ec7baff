"""What the smoothing methods are called on the page."""

from cellhood.analysis.smoothing.smoothers import Method

METHOD_NAMES: dict[Method, str] = {
    "raw": "Raw",
    "mean_of_logs": "Mean of logs",
    "pooled": "Pooled counts",
    "tricube": "Tricube",
    "shifted_tricube": "Shifted tricube",
}

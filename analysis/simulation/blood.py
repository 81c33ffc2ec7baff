"""What the simulated cells are made of. The marker names are real; every number is invented."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CellType:
    share: float
    lineage: tuple[str, ...]  # the programmes that are on, broadest first
    depth: float  # median total counts


CELL_TYPES = {
    "CD4 T": CellType(0.32, ("lymphoid", "T", "CD4 T"), 1700),
    "CD8 T": CellType(0.11, ("lymphoid", "T", "cytotoxic", "CD8 T"), 1700),
    "NK": CellType(0.07, ("lymphoid", "cytotoxic", "NK"), 1600),
    "B": CellType(0.11, ("lymphoid", "presenting", "B"), 1800),
    "CD14 monocyte": CellType(0.24, ("myeloid", "monocyte", "CD14 monocyte"), 3000),
    "CD16 monocyte": CellType(0.08, ("myeloid", "monocyte", "CD16 monocyte"), 3200),
    "Dendritic": CellType(0.05, ("myeloid", "presenting", "dendritic"), 3800),
    "Platelet": CellType(0.02, ("platelet",), 1000),
}

# Per programme, each marker's counts per 10,000 when it is fully on. "naive" and "memory" are the two ends of a
# gradient within the CD4 T cells; the interferon programmes are on in stimulated cells only.
MARKERS = {
    "lymphoid": {"LTB": 10, "CD69": 5, "CXCR4": 7},
    "T": {"CD3D": 9, "CD3E": 6, "CD2": 5, "TRAC": 6, "CD7": 4},
    "CD4 T": {"IL7R": 7, "CD4": 2, "LDHB": 8},
    "naive": {"CCR7": 9, "SELL": 9, "LEF1": 4, "TCF7": 4},
    "memory": {"S100A4": 20, "IL32": 14, "AQP3": 4, "KLRB1": 4},
    "cytotoxic": {"NKG7": 30, "CCL5": 35, "GZMA": 8, "CST7": 8},
    "CD8 T": {"CD8A": 9, "CD8B": 6, "GZMK": 9},
    "NK": {"GNLY": 80, "GZMB": 30, "PRF1": 10, "KLRD1": 9, "FGFBP2": 9},
    "presenting": {"HLA-DRA": 70, "CD74": 110, "HLA-DPB1": 30},
    "B": {"CD79A": 14, "MS4A1": 9, "CD79B": 7, "CD19": 2, "BANK1": 3},
    "myeloid": {"LYZ": 45, "CST3": 25, "TYROBP": 22, "FCER1G": 20},
    "monocyte": {"FTL": 220, "TIMP1": 40, "CD68": 7},
    "CD14 monocyte": {"CD14": 8, "S100A8": 30, "S100A9": 25, "CCL2": 35, "IL8": 30},
    "CD16 monocyte": {"FCGR3A": 16, "MS4A7": 10, "VMO1": 9, "LST1": 12},
    "dendritic": {"FCER1A": 10, "CD1C": 7, "CLEC10A": 6},
    "platelet": {"PPBP": 180, "PF4": 110, "GNG11": 50, "TUBB1": 25},
    "interferon": {"ISG15": 60, "IFI6": 16, "IFIT1": 10, "IFIT3": 12, "MX1": 10, "ISG20": 22},
    "interferon in myeloid": {"CXCL10": 90, "CCL8": 35, "APOBEC3A": 22, "IFITM3": 25},
    "interferon in lymphoid": {"LY6E": 16, "IFITM1": 14},
}
MARKER_OFF_RATE = 0.15
# Log fold changes of markers that interferon turns down.
REPRESSED_IN_MYELOID = {"IL8": -2.0, "CD14": -1.0, "S100A8": -1.0}
HOUSEKEEPING = {"MALAT1": 320, "B2M": 200, "ACTB": 90, "FTH1": 110, "TMSB4X": 130, "GAPDH": 20, "RPL13": 90}

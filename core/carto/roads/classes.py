"""A road's rank, from its class or else from its name."""

import geopandas as gpd
import numpy as np
import pandas as pd

from base.i18n import N_
from core.gis.fields import NAME_LIKE

RANK_NAMES = (
    N_("expressway"),
    N_("arterial road"),
    N_("secondary road"),
    N_("collector road"),
    N_("local street"),
    N_("path or service road"),
)
CLASSES = (
    "motorway|trunk|expressway|高速|快速",
    "primary|arterial|主干|国道|一级",
    "secondary|次干|省道|二级",
    "tertiary|collector|县道|三级",
    "residential|unclassified|living_street|local|支路|乡道|四级",
    "service|footway|cycleway|path|steps|pedestrian|track|trail|platform|corridor|村道|步行|小路|人行|内部",
)
NAMES = (
    r"(高速|高速公路|快速路|[一二三四五六七内中外]环路?|环[东南西北中]路)$",
    "(大街|大道|公路)$",
    "$^",
    "[路街]$",
    "(胡同|巷|条|里|弄)$",
    "$^",
)
"""What Chinese street names end in. It is a weak sign, for data that has no class."""
MAIN, LOCAL = 1, 4
"""Roads of rank MAIN and above are kept whole."""


def class_field(roads: gpd.GeoDataFrame) -> str | None:
    """The field in which most values are road classes."""
    fields = [name for name in roads.select_dtypes("str").columns if not NAME_LIKE.search(name) and name[0] != "@"]
    shares = {name: roads[name].head(2000).str.match("|".join(CLASSES), case=False).mean() for name in fields}
    return max((name for name in shares if shares[name] > 0.5), key=shares.__getitem__, default=None)


def names(roads: gpd.GeoDataFrame) -> "pd.Series[str]":
    field = next((name for name in roads.select_dtypes("str").columns if NAME_LIKE.search(name)), None)
    return roads[field].fillna("") if field else pd.Series("", roads.index, "str")


def ranks(roads: gpd.GeoDataFrame) -> np.ndarray:
    """Places in RANK_NAMES."""
    field = class_field(roads)
    texts, patterns = (roads[field].fillna(""), CLASSES) if field else (names(roads), NAMES)
    found = [
        texts.str.contains(pattern.replace("(", "(?:"), case=False).to_numpy(bool) & (texts != "")
        for pattern in patterns
    ]
    return np.select(found, list(range(len(patterns))), LOCAL)

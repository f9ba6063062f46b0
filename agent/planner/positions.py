"""A longitude and latitude in a sentence, as the name of a point."""

import re
from collections.abc import Sequence

import shapely

from agent.planner.chart import Edge
from agent.planner.words import Sentence
from core.query.language import Features
from db.tables import Layer

COORDINATES = re.compile(
    r"""(?:(?:坐标|经纬度|coordinates|东经|经度|lon(?:gitude)?)\s*)?\(?
    (?<![\d.])(\d{1,3}\.\d+)[度°e\s]*
    (?:,|,?\s*(?:北纬|纬度|lat(?:itude)?))\s*
    (\d{1,3}\.\d+)(?:[度°]n?|n\b)?\)?""",
    re.VERBOSE,
)


def positions(sentence: Sentence, layers: Sequence[Layer]) -> list[Edge]:
    """People write either number first, so the order is the one that lies nearer the workspace's layers."""
    if re.search(r"[-−]\d+\.\d", sentence.written):
        return []  # the sentence's pieces have lost the sign
    ground, found = shapely.union_all([shapely.box(*layer.bounds) for layer in layers]), []
    for match in COORDINATES.finditer(sentence.text):
        x, y = min(match.groups(), match.groups()[::-1], key=lambda xy: ground.distance(shapely.Point(xy)))
        found += sentence.edges(match[0], "NAME", Features((f"@{x},{y}",)))
    return found

"""Road generalisation: `python -m benchmarks.roads [train]`

`train` first fits the graph network to the west of Helsinki's roads. The east is a separate graph, and only scored.
"""

import sys

import geopandas as gpd
import numpy as np
from sklearn.metrics import roc_auc_score

from core.carto.roads.graph import road_graph
from core.carto.roads.orders import ORDERS, descriptions
from core.carto.roads.select import figures, main_roads, select
from models.roads import WEIGHTS, train_selector
from tests.rasters import DATA

WANTED = np.array([1, 1, 1, 0.85, 0.5, 0])
"""For each rank, how surely a smaller scale keeps such a road."""

helsinki = gpd.read_file(DATA / "helsinki" / "helsinki.gpkg", layer="roads").to_crs(4326)
middles = helsinki.representative_point().x
west, east = (
    road_graph(helsinki[side]) for side in (middles < middles.quantile(0.6), middles >= middles.quantile(0.6))
)
if "train" in sys.argv:
    train_selector(*descriptions(west), WANTED[west.rank], west.length, WEIGHTS)
for name in ("strokes", "mesh", "network"):
    score = roc_auc_score(east.rank <= 3, ORDERS[name](east), sample_weight=east.length)
    print(f"{name}: AUROC {score:.3f} for collector roads and above, in the unseen east")

for city, roads in (("Helsinki", helsinki), ("Haidian", gpd.read_file(DATA / "beijing" / "海淀道路_gcj02.gpkg"))):
    graph = road_graph(roads.to_crs(4326))
    chosen = {name: select(graph, order(graph), (10_000 / 50_000) ** 0.5) for name, order in ORDERS.items()}
    for name, kept in {"all": np.ones(len(graph.lines), bool), **chosen}.items():
        f, main = figures(graph, kept), kept[main_roads(graph)].mean()
        print(
            f"| {city} | {name} | {f.length_km:,.1f} | {f.density:.1f} | {f.pieces} | {f.splits} | {f.links:.2f} | {f.detour:.2f} | {main:.0%} |"
        )

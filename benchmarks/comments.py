"""The text analyst's rules against model-labelled comments: `python -m benchmarks.comments`"""

from pathlib import Path

import pandas as pd

from core.profile.opinions import opinions
from tests.rasters import DATA

texts = pd.read_csv(DATA / "beijing" / "街区评论.csv").text
labels = pd.read_csv(Path(__file__).with_name("comment_labels.csv"), comment="#").fillna("")
wanted = {(row, one[:-1]): "-0+".index(one[-1]) - 1 for row, own in labels.to_numpy() for one in own.split()}
found = {(row, theme.removeprefix("late_")): sign for row in labels.row for theme, sign in opinions(texts[row]).items()}
both = pd.DataFrame([(wanted[key], found[key]) for key in wanted.keys() & found.keys()], columns=["wanted", "found"])
print(
    f"themes: precision {len(both) / len(found):.2f}, recall {len(both) / len(wanted):.2f}, of {len(wanted)} labelled"
)
print(f"sentiment, where the theme was found: {(both.wanted == both.found).mean():.2f} right")
print(f"always saying favourable: {(both.wanted == 1).mean():.2f}")
print(pd.crosstab(both.wanted, both.found))

"""The built-in planner on the question batches: `python -m benchmarks.questions [BATCH]...`"""

import importlib
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.questions.scoring import city, marks, published
from tests.rasters import DATA

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        projects = {name: city(name, DATA, Path(folder) / name) for name in ("shanghai", "helsinki")}
        for batch in sys.argv[1:] or ["published", "development", "later", "phrasings", "latest", "comparisons"]:
            tally = Counter()
            for name, project in projects.items():
                own = batch != "published" and getattr(
                    importlib.import_module(f"tests.questions.{batch}"), f"in_{name}"
                )
                marked = marks(project, own(DATA) if own else published(name, DATA))
                tally.update({mark: len(questions) for mark, questions in marked.items()})
                for mark in ("declined", "wrong"):
                    for question, answer, said in marked[mark]:
                        print(mark, question, answer, *said.splitlines()[:4], sep="\n    ")
            print(batch, dict(tally))

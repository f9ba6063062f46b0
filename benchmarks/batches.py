"""The built-in planner on the four batches of a bureau's requests: python -m benchmarks.batches"""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.questions import fifth_batch, first_batch, fourth_batch, second_batch, third_batch, workspaces
from tests.questions.scoring import city, verdicts
from tests.rasters import DATA

if __name__ == "__main__":
    with TemporaryDirectory() as name:
        shanghai = city("shanghai", DATA, Path(name) / "shanghai")
        ledger, demo = workspaces.ledger_in_use(DATA, Path(name) / "ledger"), workspaces.demo(DATA, Path(name) / "demo")
        for batch in (first_batch, second_batch, third_batch, fourth_batch, fifth_batch):
            marked = verdicts(batch, DATA, ledger, shanghai, demo)
            for request, (mark, reply) in marked.items():
                if mark != "right":
                    print(mark, request, *reply["answer"].splitlines()[:3], sep="\n    ")
            print(batch.__name__, dict(Counter(mark for mark, _reply in marked.values())))

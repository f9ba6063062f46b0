"""The analyst on whole conversations: `python -m benchmarks.analyst [development|later|latest] [EVERY]`

With TUBAN_LLM_* set, that model drives. EVERY takes each so-manieth request, as a sample.
"""

import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from agent.grounding import ungrounded
from base.i18n import spellings
from core.sample.town import write_town
from tests.questions import requests
from tests.questions.bureau import bureau, mark

ADDS = [text.removesuffix("{text}") for text in spellings("The language model adds: {text}")]


def invented(question, answer):
    """Figures in the model's own line that the rest of the answer and the question do not hold."""
    own = [line for line in answer.splitlines() if line.startswith(tuple(ADDS))]
    return [figure for line in own for figure in ungrounded(line, question + answer.replace(line, ""))]


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        write_town(Path(temporary))
        project, every = bureau(Path(temporary) / "home", Path(temporary))
        for batch in sys.argv[1:2] or ["development", "later", "latest"]:
            tally = Counter()
            for conversation, expected in list(getattr(requests, batch)(every).items())[:: int([*sys.argv, 1, 1][2])]:
                started = time.perf_counter()
                verdict, reply = mark(project, conversation, expected)
                tally.update([verdict, *(f"guard: {name}" for name in set(reply["guards"]))])
                tally["right with no guard"] += verdict == "right" and not reply["guards"] and reply["route"] == "work"
                tally["work"] += reply["route"] == "work"
                tally["invented figures"] += len(invented(conversation, reply["answer"]))
                if verdict != "right" or reply["guards"]:
                    print(
                        f"{verdict} {reply['guards']} {time.perf_counter() - started:.0f} s: {conversation} ({expected})"
                    )
                    print(*(f"    {line[:200]}" for line in reply["answer"].splitlines()[:5]), sep="\n", flush=True)
            print(batch, dict(tally))

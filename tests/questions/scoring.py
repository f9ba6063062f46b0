"""Asking a batch of questions as a user would, and marking the answers."""

import json

import numpy as np
import pytest

from tests.questions.analyst import DECLINE, HELSINKI
from tuban import Project


def city(name, data, home):
    project = Project(home)
    for path in sorted((data / name).iterdir()) if name == "shanghai" else []:
        project.add_layer(path, role="district" if path.suffix == ".zip" else "layer")
    for layer in HELSINKI if name == "helsinki" else []:
        role = "district" if layer == "subdistricts" else "layer"
        project.add_layer(data / name / "helsinki.gpkg", layer=layer, name=layer, role=role)
    return project


def published(name, data):
    rows = [json.loads(line) for line in (data.parent / "questions.jsonl").read_text("utf-8").splitlines()]
    return {row["question"]: row.get("value", DECLINE) for row in rows if row["city"] == name}


def marks(project, answers):
    """The questions that were right, declined and wrong, each with what was said."""
    marked = {"right": [], "declined": [], "wrong": []}
    for question, answer in answers.items():
        reply = project.ask(question)
        if answer is DECLINE:
            mark = "wrong" if reply["status"] == "done" else "right"
        elif reply["status"] != "done":
            mark = "declined"
        else:
            mark = "right" if reply["value"] == pytest.approx(float(np.sum(answer)), rel=1e-3) else "wrong"
        marked[mark].append((question, answer if answer is DECLINE else np.sum(answer), reply["answer"]))
    return marked

"""One fine-tuning round: decisions to lessons, lessons to a candidate, and the candidate against the model in use."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import pandas as pd
from sqlmodel import col, select

from base.i18n import Note, _, note
from base.progress import Progress, part, quiet
from core.detection.plan import ChangeTask
from core.detection.registry import Model, activate, active_version, load_model, new_folder, next_name, register
from core.detection.run import widest
from core.patches.store import comparison_patches
from db.decisions import Decision
from db.tables import ModelVersion, Patch, Run
from db.workspace import Workspace, digest
from models.device import choose_device, require_training
from review.learning.candidate import TRIAL, examine, examples, trained, trial_of
from review.learning.labels import lesson_ground
from review.learning.lessons import Lesson, lessons
from review.learning.promotion import decision, figures, lacking
from review.learning.staples import has_forgotten
from review.record.reading import VERDICT, version

LEAST_STEPS, STEPS_PER_VERDICT, MOST_STEPS = 110, 0.4, 2000
MOST_HELD_OUT = 120
"""Chips scored in a round. With this many, more would lengthen it without changing the decision."""


@dataclass(frozen=True)
class Round:
    promoted: bool
    reason: Note
    candidate: ModelVersion | None = None


def finetune(
    workspace: Workspace, task: str | None = None, steps: int | None = None, progress: Progress = quiet
) -> Round:
    """Teach the one network all that people have decided, under whichever task.

    A trial learns two thirds of the ground and is scored on the rest, for `task` or else for all that was judged.
    If it wins, the new model learns it all. With the same decisions and active model, a round that was interrupted goes
    on from its checkpoint.
    """
    require_training()
    parent, device = active_version(workspace, "all"), choose_device(workspace.settings.device)
    active, runs, count = load_model(workspace, parent), widest(workspace.rows(Run)), workspace.count(Decision, VERDICT)
    steps = steps or min(LEAST_STEPS + round(STEPS_PER_VERDICT * count), MOST_STEPS)
    work = workspace.home / "cache" / "rounds" / digest(active.fingerprint, version(workspace), steps)
    progress(0, _("Making labels from verdicts"))
    taught = _lessons(workspace, runs, trial_of(active))
    judged = _judged_patches(workspace, runs)
    confidence, confirmed = judged.model_confidence.to_numpy(float), (judged.status == "confirmed").to_numpy()
    if reason := lacking([lesson.place for lesson in taught], confidence, confirmed):
        return Round(False, reason)
    to_learn = [lesson for lesson in taught if not lesson.exam]
    exams = [lesson.exam for lesson in taught if lesson.exam]
    trial = trained(trial_of(active), to_learn, -(-2 * steps // 3), device, work / TRIAL, part(progress, 0.1, 0.45))
    with workspace.reading() as session:
        judged_tasks = set(session.exec(select(Decision.task).where(VERDICT).distinct()))
    task = task or ("building" if judged_tasks == {"building"} else "all")
    # A promoted candidate takes over every task, so it must beat the best model that is in use for any.
    in_use = {rival.name: rival for rival in (active_version(workspace, name) for name in get_args(ChangeTask))}
    rivals = [examine(trial_of(load_model(workspace, rival)), exams, task) for rival in in_use.values()]
    was, now = max(rivals, key=lambda rival: figures(rival.pixels)["f1"]), examine(trial, exams, task)
    promoted, reason = decision(was.pixels, now.pixels, knows_more=count > parent.report.get("verdicts", count))
    picture, result = examples(was, now, exams, task), work / TRIAL
    if promoted:  # it starts from the active model: the trial would only confirm its own mistakes
        result = work / "model"
        if has_forgotten(trained(active, taught, steps, device, result, part(progress, 0.5, 1))):
            promoted, reason = False, note("The candidate has forgotten plain houses that every model must find.")
        shutil.copytree(work / TRIAL, result / TRIAL, dirs_exist_ok=True)
    (result / "examples.jpg").write_bytes(picture)
    report = {
        "promoted": promoted,
        "reason": reason,
        "active": figures(was.pixels),
        "candidate": figures(now.pixels),
        "verdicts": count,
        "runs": [run.id for run in runs],
        "trained_chips": len(to_learn),
        "held_out_chips": len(exams),
    }
    folder = result.replace(new_folder(workspace, next_name(workspace, "all")))
    candidate = register(workspace, folder, "finetuned", parent_id=parent.id, report=report)
    shutil.rmtree(work, ignore_errors=True)
    return Round(promoted, reason, activate(workspace, candidate.name) if promoted else candidate)


def _lessons(workspace: Workspace, runs: Sequence[Run], model: Model) -> list[Lesson]:
    taught, held_out = list[Lesson](), 0
    for run in runs:
        for lesson in lessons(workspace, run, lesson_ground(workspace, run), model):
            held_out += lesson.place.held_out
            if held_out <= MOST_HELD_OUT or not lesson.place.held_out:
                taught.append(lesson)
    return taught


def _judged_patches(workspace: Workspace, runs: Sequence[Run]) -> pd.DataFrame:
    judged = Patch.origin != "reviewer", col(Patch.status).in_(["confirmed", "rejected"])
    frames = [comparison_patches(workspace, id, *judged) for id in {run.comparison_id for run in runs}]
    return pd.concat(frames) if frames else pd.DataFrame({"model_confidence": [], "status": []})

"""One fine-tuning round: verdicts to labels, labels to a candidate, and the candidate against the active model."""

import datetime as dt
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from sqlmodel import col, func, select

from base.errors import Refused
from base.i18n import Note, _
from base.progress import Progress, part, quiet
from core.change.calibrate import calibrated, styles_of
from core.change.detectors import Steps
from core.change.evaluate import Score, metrics, scanned_pairs, score
from core.change.export import is_local
from core.change.registry import Model, activate, active_version, load_model, new_folder, next_name, register
from core.change.run import widest
from core.change.store import read_patches
from core.imagery.pictures import jpeg
from db.tables import Comparison, ModelVersion, Patch, Run, Verdict
from db.workspace import Workspace, digest
from models.calibration import fit_familiarity
from models.card import write_card
from models.device import choose_device
from models.predict import predict_change
from models.runtime import load_runner
from models.training.change_samples import CHANGED, LabelledPair
from models.training.folders import read_pairs
from review.labels import chips, impartial, write_chip
from review.promotion import LabelledPlace, decision, lacking
from review.schedule import TEACHERS

STEPS, RATE = 240, 0.5
MOST_HELD_OUT = 120
"""Chips scored in a round. With this many, more would lengthen it without changing the decision."""


@dataclass(frozen=True)
class Round:
    promoted: bool
    reason: Note
    candidate: ModelVersion | None = None


def reviewed_runs(workspace: Workspace, task: str) -> list[Run]:
    """The widest runs whose verdicts teach that task's model."""
    judged = select(Comparison.id).where(
        col(Comparison.task).in_(TEACHERS[task]), col(Comparison.scope).in_(select(Verdict.scope))
    )
    return widest(workspace.rows(Run, col(Run.comparison_id).in_(judged)))


def default_task(workspace: Workspace) -> str:
    """The task of the latest verdict."""
    tasks = select(Comparison.task).join(Verdict, col(Verdict.scope) == Comparison.scope)
    with workspace.reading() as session:
        return session.exec(tasks.order_by(col(Verdict.id).desc())).first() or "building"


def finetune(workspace: Workspace, task: str, steps: int = STEPS, progress: Progress = quiet) -> Round:
    """With the same verdicts and active model, a round that was interrupted goes on from its checkpoint."""
    parent = active_version(workspace, task)
    active = load_model(workspace, parent)
    if active.card.architecture is None:
        raise Refused(_("{name} is an ONNX model, which Tuban can run but not train.", name=active.name))
    runs = reviewed_runs(workspace, task)
    with workspace.reading() as session:
        count, last = session.exec(
            select(func.count(), func.max(Verdict.id)).where(col(Verdict.scope).in_([r.comparison.scope for r in runs]))
        ).one()
    work = workspace.home / "cache" / "rounds" / digest(active.fingerprint, last, steps)
    progress(0, _("Making labels from verdicts"))
    places = _write_labels(workspace, runs, active, work)
    judged = [
        read_patches(workspace, run, Patch.origin != "reviewer", col(Patch.status).in_(["confirmed", "rejected"]))
        for run in runs
    ]
    patches = pd.concat(judged) if judged else pd.DataFrame({"confidence": [], "status": []})
    if reason := lacking(places, patches.confidence.to_numpy(), (patches.status == "confirmed").to_numpy()):
        shutil.rmtree(work, ignore_errors=True)
        return Round(False, reason)
    candidate = _train(workspace, active, work, steps, part(progress, 0.05, 0.85))
    old = _scores(workspace, active, work, part(progress, 0.85, 0.9))
    new = _scores(workspace, candidate, work, part(progress, 0.9, 0.95))
    candidate = _recalibrated(workspace, candidate, new, work)
    new = _scores(workspace, candidate, work, part(progress, 0.95, 1))
    was, now = (np.array([one.pixels for one in scores]) for scores in (old, new))
    promoted, reason = decision(was, now, places)
    _examples(workspace, active, candidate, work)
    report = {
        "promoted": promoted,
        "reason": reason,
        "active": metrics(old),
        "candidate": metrics(new),
        "verdicts": count,
        "last_verdict": last,
        "runs": [run.id for run in runs],
        "trained_chips": sum(not p.held_out for p in places),
        "held_out_chips": len(new),
    }
    folder = (work / "model").replace(new_folder(workspace, next_name(workspace, task)))
    version = register(workspace, folder, "finetuned", parent_id=parent.id, report=report)
    shutil.rmtree(work)
    return Round(promoted, reason, activate(workspace, version.name) if promoted else version)


def _write_labels(workspace: Workspace, runs: Sequence[Run], active: Model, work: Path) -> list[LabelledPlace]:
    places: list[LabelledPlace] = []
    for run in runs:
        for chip in chips(workspace, run, active.card.output_m, buildings_only=active.card.task == "building"):
            if chip.split == "val" and sum(place.held_out for place in places) >= MOST_HELD_OUT:
                continue
            # Training takes the thing to be in the later picture, and swaps dates itself to learn the other kind.
            went = chip.changes.area[chip.changes.kind == "demolished"].sum() > chip.changes.area.sum() / 2
            write_chip(impartial(chip) if chip.split == "val" else chip, work / chip.split, swapped=bool(went))
            changed, cleared = (float((chip.label == value).sum()) * chip.grid.pixel_m**2 for value in (CHANGED, 0))
            site = run.comparison.scope if is_local(run) else chip.grid.crs
            places.append(
                LabelledPlace(site, complex(chip.grid.left, chip.grid.top), chip.split == "val", changed, cleared)
            )
    return places


def _predicted(workspace: Workspace, model: Model, pair: LabelledPair) -> np.ndarray:
    assert model.folder
    runner = load_runner(model.folder, choose_device(workspace.settings.device))
    return cv2.convertScaleAbs(predict_change(runner, model.card, pair.before, pair.after).probability, alpha=255)


def _train(workspace: Workspace, active: Model, work: Path, steps: int, progress: Progress) -> Model:
    """Against forgetting: small steps from the active weights, whose own output is the target on unjudged ground."""
    from models.training.loop import Schedule  # these import torch
    from models.training.losses import LabelSet, change_loss
    from models.training.recipes import BATCH, Start, change_samples, first_network, train_network

    pairs = [
        replace(pair, prior=_predicted(workspace, active, pair))
        for pair in read_pairs(work / "train", 1 / active.card.upscale)
    ]
    card = active.card.model_copy(
        update={"data": [*active.card.data, f"verdicts to {dt.date.today()}"], "familiarity": None, "partner": None}
    )
    network = first_network(card, Start(active.folder), choose_device(workspace.settings.device))
    loss = change_loss([LabelSet(change_samples(pairs, card), BATCH)])
    return Model(
        "candidate", train_network(network, loss, card, Schedule(steps, RATE), work / "model", progress), work / "model"
    )


def _scores(workspace: Workspace, model: Model, work: Path, progress: Progress) -> list[Score]:
    pairs = scanned_pairs(workspace, [(work / "val", model.card.output_m)], model, Steps(align=False), progress)
    return [score(*pair, model.card.threshold) for pair in pairs]


def _recalibrated(workspace: Workspace, candidate: Model, scores: Sequence[Score], work: Path) -> Model:
    """With too few held-out patches the candidate is left uncalibrated, and its runs say so."""
    assert candidate.folder
    pairs = [
        pair
        for split in ("train", "val")
        for pair in read_pairs(work / split, 1 / candidate.card.upscale)[:MOST_HELD_OUT]
    ]
    device = choose_device(workspace.settings.device)
    familiarity = fit_familiarity(
        [style for pair in pairs for style in styles_of(candidate, device, pair.before, pair.after)]
    )
    card = calibrated(candidate.card, scores).model_copy(update={"familiarity": familiarity})
    write_card(candidate.folder, card)
    return replace(candidate, card=card)


def _examples(workspace: Workspace, active: Model, candidate: Model, work: Path) -> None:
    """For the held-out chips with most change, a row: before, after, verdicts, the old model, the new one."""
    rows = []
    for pair in sorted(
        read_pairs(work / "val", 1 / active.card.upscale), key=lambda pair: -(pair.label == CHANGED).sum()
    )[:3]:
        maps = [pair.label, *(_predicted(workspace, model, pair) for model in (active, candidate))]
        pictures = [pair.before, pair.after, *(cv2.cvtColor(one, cv2.COLOR_GRAY2RGB) for one in maps)]
        rows.append(
            np.hstack(
                [np.pad(cv2.resize(p, (236, 236)), ((2, 2), (2, 2), (0, 0)), constant_values=255) for p in pictures]
            )
        )
    (work / "model" / "examples.jpg").write_bytes(jpeg(np.vstack(rows)))

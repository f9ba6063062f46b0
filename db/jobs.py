"""Long work as rows. A worker takes a job and keeps its heart beating; a job whose heart stops is taken up again."""

import datetime as dt
from typing import Any

from sqlmodel import col, select, update

from db.tables import Job, now
from db.workspace import Workspace

DEAD_AFTER = dt.timedelta(seconds=30)
UNFINISHED = ("queued", "running")


def submit(workspace: Workspace, kind: str, **arguments: Any) -> Job:
    return workspace.save(Job(kind=kind, arguments=arguments))


def take(workspace: Workspace, kinds: list[str]) -> Job | None:
    abandoned = (col(Job.state) == "running") & (col(Job.heartbeat) < now() - DEAD_AFTER)
    waiting = (
        select(Job).where((col(Job.state) == "queued") | abandoned, col(Job.kind).in_(kinds)).order_by(col(Job.id))
    )
    with workspace.writing() as session:
        if job := session.exec(waiting.with_for_update(skip_locked=True).limit(1)).first():
            job.state, job.heartbeat, job.attempts = "running", now(), job.attempts + 1
        return job


def report(workspace: Workspace, job: Job, **fields: Any) -> bool:
    """Update a job that this worker holds. False if it was cancelled or has passed to another."""
    held = update(Job).where(col(Job.id) == job.id, col(Job.state) == "running", col(Job.attempts) == job.attempts)
    with workspace.writing() as session:
        return session.exec(held.values(heartbeat=now(), **fields)).rowcount == 1


def cancel(workspace: Workspace, id: int) -> None:
    with workspace.writing() as session:
        session.exec(update(Job).where(col(Job.id) == id, col(Job.state).in_(UNFINISHED)).values(state="cancelled"))


def resume(workspace: Workspace, id: int) -> None:
    """Queue a cancelled or failed job again. It finds its tiles and checkpoints where it left them."""
    with workspace.writing() as session:
        stopped = update(Job).where(col(Job.id) == id, col(Job.state).in_(["cancelled", "failed"]))
        session.exec(stopped.values(state="queued", result={}, attempts=0))

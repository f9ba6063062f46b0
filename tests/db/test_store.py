import datetime as dt
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlmodel import SQLModel

from base.errors import Refused
from db import jobs
from db.tables import Job, Verdict, now
from db.workspace import Workspace
from review.verdicts import Entry, record


def test_the_migrations_build_just_the_declared_tables(workspace):
    with workspace.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []


def test_a_workspace_from_a_newer_release_is_refused(workspace):
    with closing(sqlite3.connect(workspace.home / "tuban.db")) as store, store:
        store.execute("update alembic_version set version_num = '9999'")
    with pytest.raises(Refused, match="newer Tuban"):
        Workspace(workspace.home)


def test_a_dead_workers_job_passes_to_another(workspace):
    jobs.submit(workspace, "ask")
    first = jobs.take(workspace, ["ask"])
    assert jobs.take(workspace, ["ask"]) is None
    first.heartbeat = now() - dt.timedelta(minutes=1)
    workspace.save(first)
    second = jobs.take(workspace, ["ask"])
    assert (jobs.report(workspace, first, share=0.1), jobs.report(workspace, second, share=0.2)) == (False, True)


def test_a_cancelled_job_stops_and_can_be_resumed(workspace):
    id = jobs.submit(workspace, "ask").id
    held = jobs.take(workspace, ["ask"])
    jobs.stop(workspace, id, "paused")
    assert not jobs.report(workspace, held)
    jobs.resume(workspace, id)
    assert workspace.get(Job, id).state == "queued"


def test_a_backup_restores_whole_in_another_folder(analysed, run, tuban, tmp_path):
    record(analysed, run, "a", [Entry("rejected", 1)])
    tuban("backup", tmp_path / "saved.zip")
    assert "already holds" in tuban("restore", tmp_path / "saved.zip", status=2)["error"]
    tuban("restore", tmp_path / "saved.zip", at=tmp_path / "new")
    assert tuban("list", at=tmp_path / "new") == tuban("list")
    assert len(Workspace(tmp_path / "new").rows(Verdict)) == 1
    assert tuban("export", "labels", "--out", tmp_path / "labels", at=tmp_path / "new")["count"] >= 1


def test_a_damaged_backup_is_refused(tuban, tmp_path):
    (tmp_path / "saved.zip").write_bytes(b"PK broken")
    assert "not a Tuban backup" in tuban("restore", tmp_path / "saved.zip", status=2)["error"]

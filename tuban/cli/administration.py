"""Commands that keep an installation: backups, the store, accounts and a check-up."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, prompt

from base.access import Role
from base.i18n import _
from tuban.cli.common import Outcome, command, table

accounts = Typer(help="Who may log in.", no_args_is_help=True)


@command
def backup(home: Path, file: Path) -> Outcome:
    """Save the whole workspace in one file."""
    from db.backup import backup
    from db.workspace import Workspace

    outside = backup(Workspace(home), file)
    lines = [
        _("Saved {file}.", file=file),
        *(_("Not in the backup, as it lies outside the workspace: {path}", path=path) for path in outside),
    ]
    return Outcome({"file": file, "not_included": outside}, "\n".join(lines))


@command
def restore(home: Path, file: Path) -> Outcome:
    """Unpack a backup into an empty home folder."""
    from db.backup import restore

    restore(file, home)
    return Outcome({"home": home}, _("Restored into {home}.", home=home))


@command
def move(
    home: Path, url: Annotated[str, Argument(help="postgresql://user:password@host/name, an empty database.")]
) -> Outcome:
    """Copy the store to PostgreSQL, and use it from now on. Stop the server first."""
    from db.transfer import move_store
    from db.workspace import Workspace

    rows = move_store(Workspace(home), url)
    return Outcome(
        {"rows": rows},
        _("Copied {count:,} rows. settings.env now names the new store; the old one is untouched.", count=rows),
    )


@command
def doctor(home: Path) -> Outcome:
    """Check versions, fonts, models, the store, the disk and the language model."""
    from tuban.doctor import examine

    checks = examine(home)
    lines = [f"{'ok  ' if check['ok'] else 'FAIL'} {check['check']:9} {check['detail']}" for check in checks]
    return Outcome({"checks": checks}, "\n".join(lines), 0 if all(check["ok"] for check in checks) else 2)


@accounts.command("add")
@command
def add_account(
    home: Path,
    name: str,
    role: Annotated[Role, Option()],
    township: Annotated[str | None, Option(help="Limit it to this township's cases and patches.")] = None,
) -> Outcome:
    """Add an account, or set its role and password anew. The password is asked for, or read from a pipe."""
    from core.cases.ledger import township_named
    from db.accounts import set_account
    from db.workspace import Workspace

    workspace = Workspace(home)
    township = township_named(workspace, township) if township else ""
    password = (
        prompt(_("Password"), hide_input=True, confirmation_prompt=True, err=True)
        if sys.stdin.isatty()
        else sys.stdin.readline()
    )
    set_account(workspace, name, role, password.rstrip("\r\n"), township)
    return Outcome({"name": name, "role": role, "township": township}, _("Saved {file}.", file=name))


@accounts.command("remove")
@command
def remove(home: Path, name: str) -> Outcome:
    """Remove an account with its sessions and tokens. Its verdicts stay."""
    from db.accounts import remove_account
    from db.workspace import Workspace

    remove_account(Workspace(home), name)
    return Outcome({"removed": name}, _("Removed {name}.", name=name))


@accounts.command("list")
@command
def list_accounts(home: Path) -> Outcome:
    """Show the accounts and their roles."""
    from db.tables import Account
    from db.workspace import Workspace

    rows = [
        account.model_dump(include={"name", "role", "township", "created"}) for account in Workspace(home).rows(Account)
    ]
    return Outcome({"accounts": rows}, table(rows))


@accounts.command()
@command
def token(home: Path, name: str, days: Annotated[int, Option(min=1, max=3650)] = 90) -> Outcome:
    """Print a token for the API, with that account's role. It is shown only this once."""
    from db.accounts import api_token
    from db.workspace import Workspace

    secret = api_token(Workspace(home), name, days)
    return Outcome({"token": secret}, secret)

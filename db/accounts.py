"""Accounts, and the tokens by which browsers and programs act as them."""

import datetime as dt
import hashlib
import re
import secrets
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlmodel import col, delete, select

from base.access import Actor, Role, needs
from base.errors import Forbidden, Refused
from base.i18n import _, listed
from db.tables import AccessToken, Account, now
from db.workspace import Workspace

LEAST_PASSWORD, SESSION = 10, dt.timedelta(hours=12)


@needs("manage")
def set_account(workspace: Workspace, name: str, role: Role, password: str, township: str = "") -> Account:
    """Add an account, or give it a new role, password and township, which ends its sessions and tokens."""
    if township and role == "operator":
        raise Refused(_("An operator works for the whole county. Give a township's account the role reviewer."))
    if not re.fullmatch(r"[\w.@-]{1,80}", name) or len(password) < LEAST_PASSWORD:
        raise Refused(
            _(
                "A name has up to 80 letters, digits, dots or hyphens, and a password at least {count} characters.",
                count=LEAST_PASSWORD,
            )
        )
    hashed = PasswordHasher().hash(password)
    with workspace.writing() as session:
        account = session.exec(select(Account).where(Account.name == name)).first() or Account(
            name=name, role=role, password=""
        )
        session.add(account.sqlmodel_update({"role": role, "password": hashed, "township": township}))
        session.flush()
        session.exec(delete(AccessToken).where(col(AccessToken.account_id) == account.id))
    return account


def find_account(workspace: Workspace, name: str) -> Account:
    for account in workspace.rows(Account, Account.name == name):
        return account
    raise Refused(
        _(
            "There is no account {name}. Accounts: {known}.",
            name=name,
            known=listed(account.name for account in workspace.rows(Account)),
        )
    )


@needs("manage")
def remove_account(workspace: Workspace, name: str) -> None:
    """Its verdicts stay, with its name."""
    id = find_account(workspace, name).id
    with workspace.writing() as session:
        session.exec(delete(AccessToken).where(col(AccessToken.account_id) == id))
        session.exec(delete(Account).where(col(Account.id) == id))


@needs("manage")
def api_token(workspace: Workspace, name: str, days: int) -> str:
    return _issued(workspace, find_account(workspace, name), dt.timedelta(days=days))


@cache
def _decoy() -> str:
    return PasswordHasher().hash(secrets.token_hex())


def log_in(workspace: Workspace, name: str, password: str) -> str:
    """A session's token. An unknown name takes as long to refuse as a wrong password."""
    accounts = workspace.rows(Account, Account.name == name) if name.isprintable() else []
    try:
        PasswordHasher().verify(accounts[0].password if accounts else _decoy(), password)
    except VerificationError:
        raise Forbidden(_("The name or the password is wrong.")) from None
    return _issued(workspace, accounts[0], SESSION)


def log_out(workspace: Workspace, token: str) -> None:
    with workspace.writing() as session:
        session.exec(
            delete(AccessToken).where((col(AccessToken.secret) == _hashed(token)) | (col(AccessToken.expires) < now()))
        )


def holder(workspace: Workspace, token: str) -> Actor | None:
    with workspace.reading() as session:
        account = session.exec(
            select(Account).join(AccessToken).where(AccessToken.secret == _hashed(token), AccessToken.expires > now())
        ).first()
    return Actor(account.name, account.role, account.township) if account else None


def _issued(workspace: Workspace, account: Account, lasting: dt.timedelta) -> str:
    token = secrets.token_urlsafe(32)
    workspace.save(AccessToken(account_id=account.id, secret=_hashed(token), expires=now() + lasting))
    return token


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()

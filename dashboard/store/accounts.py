"""The people of a team. An account's id is also the key of its workspace."""

import secrets
import unicodedata
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from threading import Lock

import sqlalchemy as sa
from werkzeug.security import check_password_hash, generate_password_hash

from core.errors import InputError
from dashboard.store.database import Database
from dashboard.store.records import new_id
from dashboard.store.schema import OWNED, accounts, sign_ins

PREFIX = "account-"
NAME_LENGTH, PASSWORD_LENGTH = 60, 8
_hashing = Lock()  # scrypt takes 32 MB, which a small dyno can spare for one request at a time


@dataclass(frozen=True)
class Account:
    id: str
    name: str
    created: datetime


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _hash(password: str) -> str:
    with _hashing:
        return generate_password_hash(password)


@cache
def _decoy() -> str:
    """An unknown name then takes as long to refuse as a wrong password."""
    return _hash(secrets.token_hex())


class Accounts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Account]:
        return [_account(row) for row in self._database.rows(accounts.select().order_by("created"))]

    def add(self, name: str, password: str) -> Account:
        name = " ".join(name.split())
        if not (0 < len(name) <= NAME_LENGTH and name.isprintable()):
            raise InputError(f"Give a name of up to {NAME_LENGTH} characters.")
        own = {"id": PREFIX + new_id(), "name": name, "folded_name": _folded(name)}
        try:
            self._database.change(accounts.insert().values(**own, password_hash=_new(password)))
        except sa.exc.IntegrityError:
            raise InputError("That name is taken. If it is yours, sign in.") from None
        return self.named(name)

    def named(self, name: str) -> Account:
        if (row := self._row(name)) is None:
            raise InputError(f"There is no account named {name}.")
        return _account(row)

    def verified(self, name: str, password: str) -> Account | None:
        stored = row["password_hash"] if (row := self._row(name)) else _decoy()
        with _hashing:
            return _account(row) if check_password_hash(stored, password) and row else None

    def in_session(self, account_id: str) -> Account | None:
        found = self._database.rows(accounts.select().where(accounts.c.id == account_id))
        return _account(found[0]) if found else None

    def set_password(self, account: Account, password: str) -> None:
        """It signs the account out everywhere."""
        own = accounts.update().where(accounts.c.id == account.id)
        self._ending_sessions(account, own.values(password_hash=_new(password)))

    def remove(self, account: Account) -> None:
        self._ending_sessions(account, accounts.delete().where(accounts.c.id == account.id))

    def adopt(self, account: Account, workspace: str) -> None:
        """Move in the work that a browser held before there were accounts."""
        with self._database.transaction() as connection:
            for table in OWNED:
                own = table.update().where(table.c.workspace == workspace)
                connection.execute(own.values(workspace=account.id))

    def _ending_sessions(self, account: Account, change: sa.Executable) -> None:
        with self._database.transaction() as connection:
            connection.execute(change)
            connection.execute(sign_ins.delete().where(sign_ins.c.account_id == account.id))

    def _row(self, name: str) -> sa.RowMapping | None:
        query = accounts.select().where(accounts.c.folded_name == _folded(name))
        return next(iter(self._database.rows(query)), None)


def _new(password: str) -> str:
    if len(password) < PASSWORD_LENGTH:
        raise InputError(f"Choose a password of {PASSWORD_LENGTH} characters or more.")
    return _hash(password)


def _account(row: sa.RowMapping) -> Account:
    return Account(row["id"], row["name"], row["created"])

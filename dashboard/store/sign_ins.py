"""Sessions, which every web process can see, and tries at passwords."""

from datetime import timedelta

import sqlalchemy as sa

from dashboard.store.database import Database
from dashboard.store.quotas import OverLimit, take_turn
from dashboard.store.schema import now, sign_ins

SESSION_LIFE = timedelta(days=30)
GUESS_WINDOW = timedelta(minutes=10)
GUESSES_PER_CLIENT = 10  # enough for an office's typing mistakes
GUESSES_IN_ALL = 100  # holds against someone with many addresses
TOO_MANY = "There have been too many wrong passwords. Wait ten minutes and try again."


class SignIns:
    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, session: str, client: str) -> None:
        """A try counts as wrong until it is accepted, so parallel guesses gain nothing."""
        wrong = ~sign_ins.c.accepted
        self._database.change(
            sign_ins.delete().where(
                (wrong & (sign_ins.c.created < now() - GUESS_WINDOW))
                | (sign_ins.c.created < now() - SESSION_LIFE)
            )
        )
        with self._database.transaction() as connection:
            connection.execute(sign_ins.insert().values(id=session, client=client, accepted=False))
            take_turn(connection)
            clients = list(connection.scalars(sa.select(sign_ins.c.client).where(wrong)))
            if clients.count(client) > GUESSES_PER_CLIENT or len(clients) > GUESSES_IN_ALL:
                raise OverLimit(TOO_MANY)

    def accept(self, session: str, account_id: str) -> None:
        own = sign_ins.update().where(sign_ins.c.id == session)
        self._database.change(own.values(accepted=True, client=None, account_id=account_id))

    def open(self, session: str) -> None:
        """For the owner of a local server, who needs no account."""
        self._database.change(sign_ins.insert().values(id=session, accepted=True))

    def is_owners(self, session: str) -> bool:
        return self._accounts(session) == [None]

    def account_id(self, session: str) -> str | None:
        return next(iter(self._accounts(session)), None)

    def _accounts(self, session: str) -> list[str | None]:
        query = sa.select(sign_ins.c.account_id).where(
            sign_ins.c.id == session, sign_ins.c.accepted, sign_ins.c.created > now() - SESSION_LIFE
        )
        return [row["account_id"] for row in self._database.rows(query)]

    def end(self, session: str) -> None:
        self._database.change(sign_ins.delete().where(sign_ins.c.id == session))

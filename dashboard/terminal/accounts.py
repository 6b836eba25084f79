"""`linlens accounts`, for whoever runs a team's site."""

import os
import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from core.errors import InputError
from dashboard.terminal.printable import printable

if TYPE_CHECKING:
    from dashboard.store import Store

accounts = typer.Typer(help="List, reset and remove the accounts of a team's site.")
Name = Annotated[str, typer.Argument(help="The account's name.")]


@contextmanager
def _store() -> Iterator["Store"]:
    from dashboard.settings import Settings
    from dashboard.store import Store

    # With the site's password, the environment is the site's, and so is its DATABASE_URL.
    hosted = bool(os.environ.keys() & {"DYNO", "LINLENS_PASSWORD"})
    with closing(Store.open(Settings.from_environment(hosted=hosted))) as store:
        yield store


@accounts.command("list")
def list_accounts() -> None:
    """Each name, when it joined, and what it stores."""
    with _store() as store:
        for account in store.accounts.all():
            size = store.workspace(account.id).stored_bytes() / 1e6
            print(f"{printable(account.name)}\t{account.created:%Y-%m-%d}\t{size:,.1f} MB")


@accounts.command()
def reset(name: Name) -> None:
    """Print a new password for an account, and sign it out everywhere."""
    with _store() as store:
        store.accounts.set_password(
            store.accounts.named(name), password := secrets.token_urlsafe(12)
        )
    print(password)


@accounts.command()
def remove(
    name: Name, yes: Annotated[bool, typer.Option("--yes", help="Its work goes too.")] = False
) -> None:
    """Delete an account with its tables, runs and links."""
    with _store() as store:
        workspace = store.workspace((account := store.accounts.named(name)).id)
        if workspace.tables() and not yes:
            raise InputError(f"This also deletes the tables of {name} for good. Add --yes.")
        store.accounts.remove(account)
        workspace.delete_all()

"""The one error that users are meant to see."""

from collections.abc import Iterable

from core.wording import did_you_mean, listing


class InputError(ValueError):
    """The table or the options cannot be used. The message names the cause in plain words.

    `option` is the field of the spec at fault, so that a form can show the message beside it.

    >>> try:
    ...     linlens.diagnose(frame, target="prise")
    ... except linlens.InputError as error:
    ...     print(error)
    """

    def __init__(self, message: str, option: str | None = None) -> None:
        super().__init__(message)
        self.option = option


def no_such(what: str, name: str, choices: Iterable[str]) -> InputError:
    names = list(choices)
    hint = did_you_mean(name, names) or f" There are {listing(names, 12)}."
    return InputError(f"There is no {what} called {name}.{hint}")

"""The one error that users are meant to see."""


class InputError(ValueError):
    """The table or the options cannot be used. The message names the cause in plain words.

    `option` is the field of the spec at fault, so that a form can show the message beside it.
    """

    def __init__(self, message: str, option: str | None = None) -> None:
        super().__init__(message)
        self.option = option

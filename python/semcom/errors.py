"""The error that means "mend your input", as opposed to a bug."""


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and the mend."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)

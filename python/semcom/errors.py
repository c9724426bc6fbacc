"""The error that means "fix your input", as opposed to a bug, and the note that needs no action."""

import re
import shlex
from pathlib import PurePath

_URL = re.compile(
    r"""(?P<scheme>\b[a-z][a-z0-9+.-]{1,15}://|\b(?:rt[sm]ps?|https?|ftp|tcp):/)  # a path keeps one slash
    (?P<rest>(?:[^\s/:@]{1,64}:(?!\d+\b|PORT)[^@\n]{0,128}@)?  # a password may hold spaces
    \S*?)(?=[:,]?(?:\s|$))""",
    re.IGNORECASE | re.VERBOSE,
)
_BARE_LOGIN = re.compile(r"\b[\w.-]{1,64}:[^\s/]{1,128}@(?=[\w\[])")  # the scheme was forgotten
_BARE_QUERY = re.compile(
    r"([?&;_](?:pass(?:word|phrase|wd)?|pwd|token)=)\S*?(?=[:,]?(?:\s|$))", re.IGNORECASE
)


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and the fix, and no password."""

    def __init__(self, *args: object) -> None:
        super().__init__(*(redacted(each) if isinstance(each, str) else each for each in args))


class Note(str):
    """Passed wherever a warning is, to say what was done where nothing seems wrong."""


def require(condition: object, message: str) -> None:
    """Raises an `InputError` unless the condition holds. The message names the cause and the remedy."""
    if not condition:
        raise InputError(message)


def redacted(text: str) -> str:
    """`text` with the user, the password and the query of each URL in it as `***`."""
    return _BARE_QUERY.sub(r"\1***", _BARE_LOGIN.sub("***@", _URL.sub(_without_login, text)))


def _without_login(url: re.Match[str]) -> str:
    login, at, place = url["rest"].rpartition("@")
    if re.search("[?=]", login):  # that @ may be one of a password in the query
        return f"{url['scheme']}***"
    if re.search("[?=]", place):  # some cameras take `password=` in the path
        place = re.split("[/?=;&#]", place)[0] + "/***"
    return url["scheme"] + ("***@" if at else "") + place


def quoted(word: object) -> str:
    """For a command that is printed as a hint, where a path that starts with a dash would be an option."""
    if isinstance(word, PurePath) and str(word).startswith("-"):
        return shlex.quote(f"./{word}")
    return shlex.quote(str(word))

"""Locks on open files, which end when the file is closed or its process dies."""

import errno
import io
import os
from typing import IO, Any, cast

import portalocker
from portalocker import LockFlags


def lock(file: IO[Any] | io.FileIO | int, *, wait: bool = False, shared: bool = False) -> None:
    """Raises BlockingIOError if another holds it, and another OSError on a file system without locks."""
    # Shared locks on Windows would need pywin32.
    kind = LockFlags.SHARED if shared and os.name == "posix" else LockFlags.EXCLUSIVE
    try:
        portalocker.lock(cast(IO[Any], file), kind if wait else kind | LockFlags.NON_BLOCKING)
    except portalocker.AlreadyLocked as error:
        raise BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN)) from error
    except portalocker.LockException as error:
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK)) from error

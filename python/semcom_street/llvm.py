"""Finds an LLVM that can compile Sionna RT's kernels. With an old one the process aborts."""

import os
import re
import sys
from pathlib import Path

from semcom.errors import require

VARIABLE = "DRJIT_LIBLLVM_PATH"
OLDEST = 19
ROOTS = (sys.prefix, sys.base_prefix, "/usr", "/usr/local", "/opt/homebrew")
PATTERNS = ("lib*/libLLVM*", "lib/*-linux-gnu/libLLVM*", "lib*/llvm*/lib*/libLLVM*", "opt/llvm*/lib/libLLVM*")
MEND = "run `sudo apt install libllvm19`, `conda install -c conda-forge libllvm19` or `brew install llvm`"


def major_version(library: Path) -> int | None:
    """Reads libLLVM-19.so, libLLVM.so.19.1, or llvm/19.1.7/lib/libLLVM.dylib."""
    found = re.findall(r"(?:libLLVM(?:-|\.so\.)|/llvm[-@/]?)(\d+)", str(library.resolve()))
    return int(found[-1]) if found else None


def find() -> Path:
    """The library that the environment names, else the newest installed."""
    if chosen := os.environ.get(VARIABLE):
        require(Path(chosen).is_file(), f"{VARIABLE} names {chosen}, which is no file: unset it")
        version = major_version(Path(chosen)) or OLDEST
        require(version >= OLDEST, f"{VARIABLE} names LLVM {version}, and Sionna RT needs {OLDEST}: unset it")
        return Path(chosen)
    libraries = [
        (major_version(path) or 0, path)
        for root in ROOTS
        for pattern in PATTERNS
        for path in Path(root).glob(pattern)
        if re.fullmatch(r"libLLVM(-[\d.]+)?\.(so[\d.]*|dylib)", path.name) and path.is_file()
    ]
    version, path = max(libraries, default=(0, Path()))
    require(version >= OLDEST, f"Sionna RT needs LLVM {OLDEST} or newer, and none is installed: {MEND}")
    return path

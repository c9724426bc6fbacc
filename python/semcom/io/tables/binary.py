"""The names of files that hold no table, by the bytes that their formats begin with."""

import io
import re
import zipfile
from pathlib import Path

from semcom.errors import InputError
from semcom.io.tables import workbook

_NUMBERS = "save its numbers as CSV, or as .npy where the command takes one"
_TABLE = "export the table as CSV or .xlsx"
_UNPACK = "unpack it, and give the table inside"
#: What it begins with, its name, and what to do.
_FORMATS = (
    (rb"\x93NUMPY", "a NumPy .npy array", "give a table, or an .npy under that name where one is taken"),
    (rb"(RIFF|RF64|RIFX)....WAVE", "a WAV file", _NUMBERS),
    (rb"fLaC", "a FLAC file", _NUMBERS),
    (rb"OggS", "an Ogg file", _NUMBERS),
    (rb"ID3[\2-\4]", "an MP3 file", _NUMBERS),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB .mat file", _NUMBERS),
    (rb"\x89HDF", "an HDF5 file", _NUMBERS),
    (rb"CDF[\1\2\5]", "a NetCDF file", _NUMBERS),
    (rb"\x80[\2-\5]", "a Python pickle", _NUMBERS),
    (rb".{4}\0{4}\{\"", "a safetensors file", _NUMBERS),
    (rb"TDSm", "a TDMS file", _TABLE),
    (rb"MDF {5}", "an MDF file", _TABLE),
    (rb"PAR1", "a Parquet file", _TABLE),
    (rb"ARROW1", "an Arrow or Feather file", _TABLE),
    (rb"SQLite format 3", "an SQLite database", _TABLE),
    (rb"#ROSBAG", "a ROS bag", "export the topic as CSV"),
    (rb"\x89MCAP", "an MCAP recording", "export the topic as CSV"),
    (rb"ULog\x01", "a PX4 ULog", "export it with ulog2csv"),
    (rb".{8}\.FIT", "a FIT file", "export it as GPX or CSV"),
    (rb"\xb5\x62", "a u-blox UBX log", "export it as NMEA or CSV"),
    (rb"\xd0\xcf\x11\xe0", "an .xls workbook, or one with a password", "save it as CSV or plain .xlsx"),
    (rb"%PDF-", "a PDF", _TABLE),
    (rb"\x89PNG", "a PNG picture", "give a table"),
    (rb"\xff\xd8\xff", "a JPEG picture", "give a table"),
    (rb"II\*\0|MM\0\*", "a TIFF picture", "give a table"),
    (rb"....ftyp", "an MP4, QuickTime or HEIF file", "give a table"),
    (rb"\x1f\x8b", "a gzip file", _UNPACK),
    (rb"BZh\d1AY", "a bzip2 file", _UNPACK),
    (rb"\xfd7zXZ", "an xz file", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "a Zstandard file", _UNPACK),
    (rb"7z\xbc\xaf", "a 7z archive", _UNPACK),
    (rb".{257}ustar", "a tar archive", _UNPACK),
)
#: The same for a ZIP archive, by the name of a part.
_ARCHIVES = (
    (r"xl/workbook\.bin", "an .xlsb workbook", _TABLE),
    (r"[^/]+\.npy", "a NumPy .npz archive", "save one of its arrays with numpy.save, or as CSV"),
    (r".*data\.pkl", "a PyTorch file", _NUMBERS),
    (r"content\.xml", "an OpenDocument file (.ods)", _TABLE),
    (r"Index/.*\.iwa", "an Apple Numbers file", _TABLE),
    (r"word/.*", "a Word document", _TABLE),
    (r".*\.kml", "a KMZ file", "export it as GPX or CSV"),
    (r".*", "a ZIP archive", _UNPACK),
)
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x19]")


def refuse_by_name(path: Path, data: bytes) -> None:
    """Raises InputError if `data` is of a known format that is neither text nor .xlsx."""
    if data.startswith(workbook.SIGNATURE):
        parts = _parts(data)
        if "xl/workbook.xml" in parts:
            return
        found = [each for each in _ARCHIVES if any(re.fullmatch(each[0], part) for part in parts)]
        named = [(name, remedy) for _, name, remedy in found]
    elif _CONTROL.search(data, 0, 4096):  # a table's first name may be PAR1
        named = [(name, remedy) for start, name, remedy in _FORMATS if re.match(start, data, re.DOTALL)]
    else:
        return
    if named:
        name, remedy = named[0]
        raise InputError(f"{path} is {name}, which is not read here: {remedy}")


def _parts(data: bytes) -> list[str]:
    """None of a damaged archive, which may have been a workbook."""
    try:
        return zipfile.ZipFile(io.BytesIO(data)).namelist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return []

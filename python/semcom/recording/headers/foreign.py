"""Formats that are not read. Each is refused by its name, so that none is taken for bare samples."""

import re
from pathlib import Path

from semcom.errors import InputError

EXPORT = "save its samples as a complex .npy array, or as raw IQ"
UNPACK = "unpack it, and name the recording in it"
CONVERT = "convert it to a WAV file"
CHOOSE = "name a recording of IQ samples"

#: How a file begins, what it then is, and the remedy. The first that matches counts.
SIGNATURES = (
    (rb"MATLAB 7\.3 MAT", "a MATLAB 7.3 file", EXPORT),
    (rb"MATLAB \d\.\d MAT", "a MATLAB file", EXPORT),
    (rb"Octave-1-[LB]|# Created by Octave", "an Octave file", EXPORT),
    (rb"(.{512}|.{1024}|.{2048})?\x89HDF\r\n\x1a\n", "an HDF5 file", EXPORT),
    (rb"CDF[\x01\x02\x05]", "a netCDF file", EXPORT),
    (rb"PK\x03\x04.{26}[ -~]+\.npy", "a NumPy .npz archive", EXPORT),
    (rb"PK\x03\x04.{26}[ -~]+/data\.pkl", "a PyTorch file", EXPORT),
    (rb"\x80[\x04\x05]\x95.{5}\0\0\0|\x80[\x02\x03]c(numpy|torch)", "a Python pickle", EXPORT),
    (rb"PAR1", "a Parquet file", EXPORT),
    (rb"TDSm", "a LabVIEW TDMS file", EXPORT),
    (rb"BLUE(EEEI|IEEE)", "a Midas BLUE file", EXPORT),
    (rb"\{TYPE: ?SMU-M?WV", "a Rohde & Schwarz waveform file", EXPORT),
    (rb"ZIQ_", "a SatDump ZIQ file", EXPORT),
    (rb"\xd4\xc3\xb2\xa1|\xa1\xb2\xc3\xd4|\x4d\x3c\xb2\xa1|\n\r\r\n", "a packet capture (pcap)", EXPORT),
    (rb"PK\x03\x04", "a ZIP archive", UNPACK),
    (rb".{257}ustar", "a tar archive", UNPACK),
    (rb"7z\xbc\xaf\x27\x1c", "a 7-Zip archive", UNPACK),
    (rb"Rar!\x1a\x07", "a RAR archive", UNPACK),
    (rb"\x1f\x8b\x08[\0-\x1f]", "a gzip file", UNPACK),
    (rb"BZh[1-9]1AY&SY", "a bzip2 file", UNPACK),
    (rb"\xfd7zXZ\0", "an xz file", UNPACK),
    (rb"\x28\xb5\x2f\xfd", "a Zstandard file", UNPACK),
    (rb"\x04\x22\x4d\x18", "an LZ4 file", UNPACK),
    (rb"fLaC", "a FLAC file", CONVERT),
    (rb"OggS\0", "an Ogg file", CONVERT),
    (rb"FORM.{4}AIF[FC]", "an AIFF file", CONVERT),
    (rb"\.snd\0\0", "a Sun AU file", CONVERT),
    (rb"caff\0\x01", "a Core Audio file", CONVERT),
    (rb"ID3[\x02-\x04]\0", "an MP3 file", CHOOSE),
    (rb".{4}ftyp", "an MP4 file", CHOOSE),
    (rb"\x89PNG\r\n", "a PNG picture", CHOOSE),
    (rb"\xff\xd8\xff[\xe0\xe1]..(JFIF|Exif)", "a JPEG picture", CHOOSE),
    (rb"%PDF-", "a PDF document", CHOOSE),
    (rb"version https://git-lfs", "a Git LFS pointer", "fetch its data with git lfs pull"),
    (rb"(\xef\xbb\xbf)?(?=.*\n)[\t\n\r -~]{16,}\Z", "a text file", EXPORT),
)
#: The oldest versions of these, and tables that are not plain ASCII, begin with no signature.
SUFFIXES = {".mat": "a MATLAB file", ".pkl": "a Python pickle", ".pickle": "a Python pickle"}
SUFFIXES |= dict.fromkeys((".csv", ".tsv"), "a text file")


def refuse(path: Path, lead: bytes) -> None:
    """`lead` is the beginning of the file."""
    for signature, name, remedy in SIGNATURES:
        if re.match(signature, lead, re.DOTALL):
            raise InputError(f"it is {name}, which is not read as a recording: {remedy}")
    if path.suffix.lower() in SUFFIXES:
        raise InputError(f"it is {SUFFIXES[path.suffix.lower()]}, which is not read as a recording: {EXPORT}")

"""The one format for simulated and measured street data. See docs/datasets.md."""

from semcom.beam.rates import OUTAGE
from semcom.datasets.description import Description, Outline
from semcom.datasets.episode import UNKNOWN, UNLABELLED, Episode, Observed, Truth
from semcom.datasets.importing import import_dataset
from semcom.datasets.measurements import Measurements
from semcom.datasets.pictures import decode_image, decode_labels, encode_image, encode_labels
from semcom.datasets.reader import Dataset
from semcom.datasets.sequencing import write_measurements
from semcom.datasets.splits import Split, folds, split
from semcom.datasets.stations import station_folders
from semcom.datasets.summary import summarise
from semcom.datasets.writer import DatasetWriter, pack, write_dataset
from semcom.site.camera import Camera

__all__ = [
    "OUTAGE",
    "UNKNOWN",
    "UNLABELLED",
    "Camera",
    "Dataset",
    "DatasetWriter",
    "Description",
    "Episode",
    "Measurements",
    "Observed",
    "Outline",
    "Split",
    "Truth",
    "decode_image",
    "decode_labels",
    "encode_image",
    "encode_labels",
    "folds",
    "import_dataset",
    "pack",
    "split",
    "station_folders",
    "summarise",
    "write_dataset",
    "write_measurements",
]

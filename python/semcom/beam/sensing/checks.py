"""Whether a dataset's features and powers are those that a model reads."""

import numpy as np

from semcom.beam.model import BeamModel
from semcom.beam.sensing.replay import measured_powers
from semcom.beam.sensors import sparse_set
from semcom.datasets import Dataset
from semcom.datasets.measurements import Warn
from semcom.errors import require


def check_sensors(model: BeamModel, dataset: Dataset, warn: Warn) -> None:
    """Refuses features or powers of other things than the model reads."""
    config = model.config
    if "features" in config.inputs and "observed.features" in dataset.contents:
        count = feature_count(dataset)
        require(
            count == config.features,
            f"{dataset.folder} has {count} features and the model {model.name} has {config.features}: "
            "give the columns that it was trained on",
        )
    power = measured_powers(dataset, config, dataset.sequences)
    if power is None:
        return
    if config.set_b:
        absent = [str(beam) for beam in config.set_b if np.isnan(power[:, beam]).all()]
        require(
            not absent,
            f"{dataset.folder} has no power of beam {', '.join(absent[:8])}, which is in the Set B of "
            f"{model.name}: measure it, or train a model with another --set-b",
        )
    elif measured := sparse_set(power):
        cause = (
            f"{model.name} reads whole sweeps, and those of {dataset.folder} are sparse: "
            f"train a model with --set-b {','.join(map(str, measured))}"
        )
        require(config.inputs != ("powers",), cause)
        warn(cause)


def feature_count(dataset: Dataset) -> int:
    columns = (dataset.column("observed.features", [each]) for each in dataset.sequences)
    return next((each.shape[1] for each in columns if each is not None), 0)

"""Opening a model for an array. One whose beams the array cannot form is refused."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from semcom.beam.array import LinearArray
from semcom.beam.codebook import Codebook
from semcom.beam.messages.prediction import codebook_id
from semcom.beam.model import GEOMETRIC, BeamModel
from semcom.beam.weights import choose_codebook
from semcom.errors import InputError, require

WAY_FORWARD = (
    f"predict with --model {GEOMETRIC}, which takes any codebook, or `beam record` and then `beam train`"
)


def is_geometric(model: object) -> bool:
    return isinstance(model, str) and model.lower() == GEOMETRIC


def open_model(
    model: str | Path | BeamModel,
    array: Mapping[str, Any] | None = None,
    codebook: str | Path | Codebook = "",
    oversampling: int = 1,
) -> BeamModel:
    """The geometric one needs an `array`, as `LinearArray`'s fields. Its beams are the DFT's by default."""
    if not is_geometric(model):
        return BeamModel.load(model)
    require(array, "the geometric model needs the array: give at least its number of elements")
    try:
        linear = LinearArray(**array or {})
    except TypeError as error:
        raise InputError(f"an array is described by {', '.join(vars(LinearArray()))} ({error})") from error
    return BeamModel.geometric(linear, choose_codebook(linear, codebook, oversampling))


def load_model(name: str | None) -> BeamModel | None:
    """None for no model, and for the geometric one, which fits any array."""
    return BeamModel.load(name) if name and not is_geometric(name) else None


def check_beams(model: BeamModel | None, beams: int) -> str | None:
    """For an array that takes an index. Returns the id of the model's codebook, if it has one."""
    if model is None:
        return None
    require(
        model.config.beams == beams,
        f"the model {model.name} has {model.config.beams} beams and the array has {beams}: {WAY_FORWARD}",
    )
    return None if model.codebook is None else codebook_id(model.codebook)


def fitting_codebook(
    model: BeamModel | None, array: LinearArray, given: str | Codebook | None, oversampling: int
) -> Codebook:
    """For an array that takes weights: the codebook given, or else the model's, or else the DFT's."""
    if model and model.codebook:
        require(
            model.codebook.elements == array.elements,
            f"the model {model.name} is for {model.codebook.elements} elements and the array has "
            f"{array.elements}: {WAY_FORWARD}",
        )
    codebook = choose_codebook(array, given or (model.codebook if model else None), oversampling)
    require(
        check_beams(model, codebook.beams) in (None, codebook_id(codebook)),
        f"the model was trained for other beams than the codebook's: leave --codebook out, or {WAY_FORWARD}",
    )
    return codebook

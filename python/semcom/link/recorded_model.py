"""How a recording names its model, and how a replay finds it again."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from semcom.errors import InputError, quoted
from semcom.io import cards
from semcom.link.codecs.codec import DEFAULT_MODEL, Codec, open_codec
from semcom.modem.parts import parts_of
from semcom.recording import Recording


def naming(codec: Codec) -> dict[str, Any]:
    """The metadata by which a replay finds the model and the waveform."""
    parts = parts_of(codec, codec.waveform.max_symbols).count
    return {
        "semcom:model": codec.name,
        "semcom:fingerprint": codec.fingerprint,
        "semcom:waveform": codec.waveform.name,
        **{f"semcom:{key}": value for key, value in codec.waveform.settings.items()},
        **({"semcom:parts": parts} if parts > 1 else {}),
    }


def model_for(model: str | None, recording: Recording | None) -> str:
    """The model asked for, else the one that has a recording's name or fingerprint, else the default."""
    if model or not recording:
        return model or DEFAULT_MODEL
    name = str(recording.info.get("semcom:model") or "")
    annotated = (each.fingerprint for each in recording.annotations if each.fingerprint is not None)
    fingerprint = recording.info.get("semcom:fingerprint", next(annotated, None))
    for candidate in _candidates(name, recording.path.resolve().parent, fingerprint is not None):
        with suppress(InputError):
            if fingerprint in (None, open_codec(candidate).fingerprint):
                return candidate
    if not name or (name in cards.shipped_names() and "semcom:fingerprint" not in recording.info):
        return name or DEFAULT_MODEL
    mark = "" if fingerprint is None else f" (fingerprint {fingerprint})"
    raise InputError(
        f"{recording.path} was sent with the model {name!r}{mark}, which is not beside it: "
        "copy that model's folder there, or pass --model"
    )


def _candidates(name: str, folder: Path, by_fingerprint: bool) -> Iterator[str]:
    if not name or name in cards.shipped_names():
        yield name or DEFAULT_MODEL
    if name and name == Path(name).name:
        yield from (str(folder / name), str(Path.cwd() / name))
    if by_fingerprint:  # a renamed model, or the shipped one that it was fine-tuned from
        if name:
            yield DEFAULT_MODEL
        yield from (str(card.parent) for card in sorted(folder.glob(f"*/{cards.CARD}")))
        if name:
            yield from cards.shipped_names()


def waveform_warning(codec: Codec, recording: Recording | None) -> str | None:
    """If a recording that we made is in another waveform than the model's."""
    if not recording or "semcom:model" not in recording.info:
        return None
    model, waveform = recording.info["semcom:model"], recording.info.get("semcom:waveform", "burst")
    if waveform == codec.waveform.name:
        return None
    return (
        f"{recording.path} is in the {waveform} waveform and {codec.name} reads the {codec.waveform.name} "
        f"waveform: give --model {quoted(model)}"
    )

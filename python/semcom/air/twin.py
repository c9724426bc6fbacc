"""The calls in a recording of `Air`, as `link calibrate` fits hardware to them."""

from semcom.air.call import COUNTS, FINGERPRINT
from semcom.air.recordings import Replay
from semcom.link.measurements import receive
from semcom.link.twin.pairs import Frame, Pairs, from_frames, spread
from semcom.recording import Recording


def from_calls(recording: Recording) -> Pairs:
    """Each burst that arrived, beside the frame that its call made."""
    replay = Replay(recording, tolerance=0.0)
    form = replay.form
    ours = (each for each in receive(recording) if (each.run, each.fingerprint) == (form.run, FINGERPRINT))
    chosen = {
        burst.number % COUNTS: burst for burst, _ in spread(((each, None) for each in ours), form.waveform)
    }
    frames = []
    for call in (reception._call for reception in replay.receptions()):
        framer = call.form.waveform.framer(0.0, form.run, 0.0, form.sample_rate_hz)
        for index, samples in enumerate(call.frames(0.0, 0.0, clips=False)):
            burst = chosen.pop((call.first + index) % COUNTS, None)
            if burst:
                frames.append(Frame(burst, samples, framer.place(len(burst.payload)).offset))
    return from_frames(recording, form.waveform, frames)

"""SigMF recordings and raw IQ files: writing, reading and replaying them. Knows nothing of GNU Radio."""

from semcom.recording.annotation import Annotation
from semcom.recording.playback import Chunk, replay
from semcom.recording.reader import Recording, open_recording
from semcom.recording.segments import Segment
from semcom.recording.writer import Writer

__all__ = ["Annotation", "Chunk", "Recording", "Segment", "Writer", "open_recording", "replay"]

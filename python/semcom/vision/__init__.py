"""From camera frames to label maps, and to the packed masks that a camera sends. See docs/own-site.md."""

from semcom.vision.masks import Masks
from semcom.vision.predicted import predicted_labels
from semcom.vision.segmenter import DEFAULT_SEGMENTER, Segmenter

__all__ = ["DEFAULT_SEGMENTER", "Masks", "Segmenter", "predicted_labels"]

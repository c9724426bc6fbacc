"""The link: items to payloads and back, the channel between them, and their scores. It needs no GNU Radio."""

DEFAULT_MODEL = "robust"

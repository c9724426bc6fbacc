"""Plain IEEE 802.11a/g/p frames as items. docs/dot11.md describes the model."""

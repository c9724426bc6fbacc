"""OFDM on the numerology of IEEE 802.11a/p."""

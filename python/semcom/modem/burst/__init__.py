"""The burst waveform: preamble, header, pilots and any payload. See docs/reference/burst-format.md.

The header's code holds down to where the preamble is lost. Once read, it joins preamble and midamble as 298
known symbols, which train the equaliser. The receiver measures the noise floor in the silent guard, which
also keeps a strong burst from a weak one after it. The trailer gives a one-message payload known symbols on
both sides, and lost samples show as a trailer out of place.

The receiver searches carrier offsets with the preamble and decodes the header. If that fails though the
signal is strong, it tries again as for a fading channel. It then fits all known symbols. Phase and gain are
smoothed from both sides, as quickly as predicts the pilots best, or by a Kalman smoother where the gain
clearly moves. It equalises only if the residual shows echoes, from 3 symbols ahead to 7 back, and checks the
last pilots.
"""

"""OFDM on the numerology of IEEE 802.11a/p. See docs/reference/ofdm-format.md and docs/dot11.md.

`numerology`, `layout`, `header` and `framer` make a burst. In the receiver, `synchroniser` walks the stream
with `detector`, and `demodulator` fits each burst with `offsets`, `tracker` and `estimator`, whose models
`shrinkage` chooses. `equalisers` then gives the symbols. `signal_field` and `coding` are the bits of 802.11.
"""

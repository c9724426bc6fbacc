"""The stream waveform: occasional beacons, and a slot for each reading. See docs/reference/stream-format.md.

A bare slot holds only a point of its code. `marked.py` has the slots of payloads that are no such points.

A bare slot is empty if it has too little energy along the best point, against the floor, and a collision if
it has too much across it. After a lost slot both tests are stricter. One that fits better up to its own
length away has slipped, as after an underflow: after three, the sender waits for a beacon. A reading is the
posterior of |<y, x>|² / |x|² over the noise, so a point's power serves only as power control.
"""

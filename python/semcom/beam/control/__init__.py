"""Choosing a beam slot by slot, from predictions and probes.

A prediction arrives in the `inbox`. The `loop` begins a slot, and the `station` gives it to one user's
`controller`, by `turns`. That asks its `belief`, `other_paths` and `sweep` what to probe, and ends with the
`held_beam`. `blockage` passes warnings on beside all this.
"""

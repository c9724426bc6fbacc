"""The controller's tuned constants. `docs/reference/controller.md` says what each of them earns."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Tuning:
    """One recipe for every array. What depends on the array is in its `BeamPatterns`.

    Angles are in beams, and speeds in beams a slot.
    """

    # `MotionFilter`: the user.
    jitter_beams: float = 0.12  # the scale of the angle's random change in a slot
    speed_change: float = 0.05  # and of the speed's
    relative_speed_change: float = 0.08  # to which this share of the speed is added
    jump_probability: float = 0.01  # of being wherever the prediction says

    # `MotionFilter`: the prediction.
    blur_beams: float = 0.6  # the scale of its usual error
    tail_beams: float = 4.0  # and of its rare one
    tail_share: float = 0.15
    centre_window_beams: float = 8.0  # around its peak, over which its centre is taken
    corrected_exponent: float = 0.3  # of its density less the offset, in each slot
    raw_exponent: float = 0.05  # and of its density as it is
    offset_gain: float = 0.3  # of the offset's running mean
    max_offset_beams: float = 12.0  # a larger offset is another path
    speed_error: float = 0.2  # the scale of its speed's error
    roughness_weight: float = 1.5  # to which this many times the mean change of that speed is added
    first_roughness: float = 0.3  # that mean, at the start

    # `Doubt`, on a site's own patterns.
    miss_beams: float = 1.7  # the scale of the prediction's mean miss
    rough_miss: float = 0.4  # and of that times its roughness
    first_miss_beams: float = 1.5  # that mean, at the start
    miss_gain: float = 0.04  # of that mean, once it has settled
    miss_weight: float = 0.3  # what a doubt of 1 adds to the error of its speed

    # `Walk`, where the beams do not lie on a line.
    walk_jump_probability: float = 0.15  # of being wherever the prediction says

    # `Forecast`, and the beam that is chosen under a latency.
    place_error_beams: float = 0.15  # the least error of either estimate
    track_evidence: float = 0.1  # the recorded moments like this one, at which they count as the speed does
    rough_error: float = 1.5  # the prediction's error, over its roughness
    rough_time_s: float = 0.33  # the latency at which that has doubled
    predicted_share: float = 0.6  # of the density, for a prediction that is always right
    error_share: float = 0.7  # of the forecast's error, as the scale of its density
    softness_db: float = (
        0.15  # a beam whose pattern is this much weaker is e times less likely to be the best
    )
    ahead_exponent: float = 0.3  # of the prediction for that moment, beside the forecast
    loss_weight: float = 1.0  # the probability of the best beam that 1 dB of expected loss is worth
    still_beams: float = 0.15  # after a smaller move, the beam that read best is kept

    # `Belief`: what a probe reads.
    degrees_of_freedom: float = 4.0  # of Student's t
    outlier_density: float = 0.003  # per dB, of a reading from another path
    strongest_outlier_density: float = 1e-5  # the same for the slot's strongest
    fade_innovation: float = 0.8  # the share of the patterns' fade that is new in each slot
    fade_correlation: float = 0.7  # from one slot to the next
    first_gain_db: float = 1.5  # the gain's deviation at the start, against a site's sweeps
    measured_drift_db: float = 0.05  # and of its change in a slot
    gain_drift_db: float = 0.7  # that change against computed patterns, which know no distance
    min_pattern_probability: float = 1e-4  # so that a lobe width that was ruled out can return
    unheard_penalty: float = 0.7  # the share of its probability that a bin loses if its beam hears only noise
    draw_spread: float = 0.8  # the share of the patterns' spread in the draws of a sweep

    # `Controller`: the followed path.
    switch_margin_db: float = 1.0  # by which another path must be stronger to be followed
    prior_exponent: float = 0.15  # of the prediction, beside the belief. Without patterns it counts in full
    min_prior: float = 0.02  # added to each beam's predicted probability
    min_probability_best: float = 0.03  # and to the belief's, so that neither has a veto
    skip_probe_below: float = 0.35  # the probability of a better beam on this path, for a probe to be saved
    urgent_gain_db: float = 0.6  # for which another path goes first
    probe_price_db: float = 0.58  # what a probe from the savings must be expected to gain
    null_drop_db: float = 8.0  # with no predictions, a fall by this has the held beam's neighbours probed

    # `OtherPaths`.
    candidate_weight: float = 0.5  # the share of a predicted beam's possible gain that is expected
    candidate_headroom_db: float = 0.82  # what it may gain even when the power is good
    change_slots: float = 5.8  # the mean time for which a reading holds
    overdue_slots: float = 20.0  # after which a likely candidate is probed in any case
    lead_slots: float = 8.0  # in which a lead fades
    lead_probability: float = 0.5  # that its beam reads the same again
    edge_probability: float = 0.3  # that its neighbour reads more
    edge_rise_db: float = 6.0  # by this much, on average

    # When to `Sweep`, and where.
    signal_margin_db: float = 3.0  # over the noise, under which the path is lost
    weak_margin_db: float = 5.5  # over the noise, under which it sweeps
    collapse_db: float = 15.0  # under the recent peak, under which it sweeps too
    peak_decay_db: float = 0.1  # of that peak, in a slot
    reserve_probes: float = 2.6  # that a sweep leaves in the savings, for following
    near_beams: float = 8.2  # the mean distance of a reflection from the direct path
    near_weight: float = 3.1  # of the beams that near
    popular_weight: float = 2.0  # of the beams that the array's users have chosen
    pause_slots: float = 2.0  # after a pass, at first

    def for_a_walk(self) -> "Tuning":
        """Where the beams do not lie on a line, the belief cannot tell how near the user is to another beam.

        So the prediction counts for more, a probe is seldom saved, and a loss is less sure.
        """
        return replace(self, prior_exponent=0.5, skip_probe_below=0.01, loss_weight=0.1)

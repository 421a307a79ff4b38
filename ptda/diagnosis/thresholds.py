"""Every threshold between a measurement and a verdict."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Thresholds:
    """They are the same for every machine, and are saved with a diagnoser.

    The limits of the zones are the standard's, and are in `zones.py`.

    Attributes:
        named: a fault is named from this probability, if nothing else could explain it.
        suspect: nothing is healthy if a fault, other impacts and a wrong speed add up to this.
        certain: a speed is moved, replaced or doubted only with this probability.
        beyond_rattle: impacts this probable are no part of a machine's normal rattle.
        mains_drift: the share by which the mains frequency may be off 50 or 60 Hz.
        tone_db: without a tone this far over the noise, no machine is heard.
        clipped: the most that may be clipped. The network was trained on up to this share.
        bandwidth_hz: what to record up to, since impacts ring a housing at a few kHz.
        loud_db: a band this much louder or rougher than the baseline's is abnormal.
        quiet_db: a band this much quieter means another gain or unit, or a dead sensor.
        stopped_db: this much quieter, the machine is taken to be at rest.
        new_comb_db: envelope harmonics this far over the baseline's, at any order, are abnormal.
        comb_level_db: at another speed they count only if some band is this much louder too.
        new_tone_db: one tone this far over the baseline's is abnormal.
        new_tones, new_tones_db: so are this many, each this far over. A change of load raises a
            few, and a damaged gear a family of sidebands.
        tones_speed_db: what tones need in addition at a new speed, where they meet other
            resonances.
        same_speed, new_speed: log10 of the ratio to the nearest baseline's speed. Between these,
            at 2% and 15%, the allowances of tones and of the rotor come in.
        other_speed: from this log10, at 10%, levels are compared without their tones.
        line_db: the shaft's line can have risen only if it stands this far over its noise.
        first_harmonic_db, second_harmonic_db: a rise of the shaft's line that is a rotor fault.
            The second varies more, with the load and the warmth of the coupling.
        faint_second_db: the second harmonic's rise counts from this far below the first.
        resonance_db: what the shaft's line may gain at a new speed, by meeting a resonance.
        signature: a labelled fault needs this cosine with its examples, both less healthy.
        their_line_db: a line that the examples have this high is theirs at any height.
        out_of_scope_mm_s: twice the highest limit of ISO 20816-3. If a healthy shaft's line is past
            this, and no machine group is given, the standard is taken not to apply.
    """

    named: float = 0.5
    suspect: float = 0.4
    certain: float = 0.9
    beyond_rattle: float = 0.98
    mains_drift: float = 0.001
    tone_db: float = 17.0
    clipped: float = 0.05
    bandwidth_hz: float = 4000.0
    loud_db: float = 8.0
    quiet_db: float = 8.0
    stopped_db: float = 20.0
    new_comb_db: float = 12.0
    comb_level_db: float = 4.0
    new_tone_db: float = 24.0
    new_tones: int = 5
    new_tones_db: float = 11.0
    tones_speed_db: float = 15.0
    same_speed: float = 0.01
    new_speed: float = 0.06
    other_speed: float = 0.04
    line_db: float = 10.0
    first_harmonic_db: float = 6.0
    second_harmonic_db: float = 9.0
    faint_second_db: float = 12.0
    resonance_db: float = 12.0
    signature: float = 0.3
    their_line_db: float = 8.0
    out_of_scope_mm_s: float = 22.0

"""A simulated machine's signal, and the truth about it.

The machine's own key draws its `trait`s, which last: modes, tones and knocks. The recording's key
draws its `luck`. So one machine can be recorded before and after damage, and at another speed.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ptda.signal.bearing import FAULTS, Orders
from ptda.simulation import impacts
from ptda.simulation.draws import Draws
from ptda.simulation.impacts import Bearing
from ptda.simulation.machines import ABSENT_DB, LEVELS_DB, REVOLUTIONS, SLOW_HZ, Damage, Machine
from ptda.simulation.shaft import KNOTS, Shaft, looked_up, periodic
from ptda.simulation.structure import Modes, Structure, level_db, random_modes
from ptda.simulation.tones import HARMONICS, SIDEBANDS, Tones, machine_tones, wave
from ptda.simulation.trains import EARLY, LONGEST_PATTERN, Train, force

FAINT_DB, FAINT_SHARES = (-24.0, -10.0), (0.25, 0.25, 0.08, 0.05)
DENTED_SHARE, DENTS_DB = 0.5, (-14.0, -4.0)
"""A damaged ball and its debris dent each race this often, which gives sharp but faint lines."""
KNOCKS_DISCOUNT_DB = 10.0
"""Knocks and strays must be this much louder than a foreign fault to be as abnormal."""
BALL = FAULTS.index("ball")


class Recorded(NamedTuple):
    """A recording, and the truth about it.

    Attributes:
        signal: (samples,).
        levels: (4,) of the `FAULTS`, faint lines included.
        levels_over_sound: (4,) the same, but a damaged part's over the sound machine's noise.
        foreign: (3,) of another bearing's inner, outer and ball fault.
        other: of the loudest impacts that are none of this bearing's.
        new_other: of the loudest of those that the sound machine lacks.
    """

    signal: Any
    levels: Any
    levels_over_sound: Any
    foreign: Any
    other: Any
    new_other: Any


class _Source(NamedTuple):
    """`shared` is its own modes' gain beside the noise's path, or 0 if it takes only its own."""

    train: Train
    level: Any
    modes: Modes
    shared: Any
    rubs: Any


def _stacked(rows: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *cells: jnp.stack([1.0 * jnp.asarray(c) for c in cells]), *rows)


def _fault_levels(trait: Draws, luck: Draws, damage: Damage) -> Array:
    faint = trait.between(*FAINT_DB, 4) + 2 * jnp.clip(luck.noise(4), -2, 2)
    levels = jnp.where(trait.chance(np.array(FAINT_SHARES), 4), faint, ABSENT_DB)
    dented = trait.chance(DENTED_SHARE * np.array([1, 1, 0, 0]), 4)
    dented &= damage.levels[BALL] > ABSENT_DB
    levels = jnp.where(dented, trait.between(*DENTS_DB, 4), levels)
    return jnp.where(damage.levels > ABSENT_DB, damage.levels, levels)


def _nuisances(trait: Draws, bearing: Bearing, foreign_kind: Array) -> list[tuple[Any, Train]]:
    """Each with whether the machine has it. Another bearing's fault is the last."""
    hard, geared = impacts.is_near_whole(bearing.orders.outer), trait.chance(0.2)
    # Another shaft may turn at nearly the speed of the cage.
    ratio = trait.either(0.2, bearing.orders.cage * trait.between(0.95, 1.05), trait.gear_ratio())
    return [
        (trait.chance(jnp.where(hard, 0.4, 0.22)), impacts.knocks(trait, 1.0)),
        (trait.chance(0.25), impacts.strays(trait)),
        (trait.chance(jnp.where(hard, 0.25, 0.1)), impacts.coupling(trait, bearing.orders)),
        (geared & trait.chance(0.67), impacts.gear_rattle(trait, ratio)),
        (geared & trait.chance(0.33), impacts.gear_rattle(trait, ratio)),
        (geared & trait.chance(0.6), impacts.knocks(trait, ratio)),
        (trait.chance(0.15), impacts.foreign_fault(trait, bearing.orders, foreign_kind)),
    ]


def _wandering(trait: Draws, luck: Draws, revolutions: Array, samples: int) -> Shaft:
    unsteady = trait.either(0.75, trait.spread(2e-5, 1.5e-3), trait.spread(1.5e-3, 1e-2))
    turns = jnp.minimum(revolutions * trait.spread(0.01, 0.3) + 2, 63)
    drift = looked_up(luck.noise(64), jnp.linspace(0, turns, KNOTS))
    ahead = jnp.cumsum(drift - drift.mean()) * (unsteady / KNOTS)
    share = np.linspace(0, 1, samples, dtype=np.float32)
    return Shaft.at(revolutions * (share + looked_up(ahead - ahead[0], share * (KNOTS - 1))))


def _swell(
    trait: Draws, luck: Draws, shaft: Shaft, orders: Orders, mains_order: Array, ball_rubs: Array
) -> Array:
    """(n,) noise swells with the shaft, the mains, the cage, the passing elements and the load."""
    share, falling = np.linspace(0, 1, len(shaft.angle), dtype=np.float32), 1 / np.arange(1, 5)
    swings: list[tuple[Any, Array]] = [
        (shaft.angle, 0.4 * trait.between() ** 2),
        (share * shaft.revolutions * 2 * mains_order, trait.either(0.2, trait.spread(0.03, 0.5))),
        # A rough ball rubs hardest as it passes through the load.
        (
            shaft.angle * orders.cage,
            jnp.where(
                ball_rubs,
                trait.either(0.7, trait.spread(0.05, 0.5)),
                trait.either(0.15, trait.spread(0.02, 0.2)),
            ),
        ),
        *(
            (
                shaft.angle * order * trait.between(0.99, 1.01),
                trait.either(0.2, trait.spread(0.02, 0.12)),
            )
            for order in orders[:2]
        ),
    ]
    by_shaft, by_mains, by_cage, by_inner, by_outer = (
        periodic(cycles, depth * trait.noise(4) * falling, luck.between(0, 1, 4))
        for cycles, depth in swings
    )
    in_the_load = 1 + periodic(shaft.angle, trait.between(0, 1.2, 2), luck.between(0, 1, 2))
    swell = 1 + by_shaft + by_mains + by_cage + by_inner * in_the_load + by_outer
    turns = jnp.minimum(shaft.revolutions * trait.spread(0.03, 3) + 2, 511)
    load = jnp.exp(trait.either(0.4, trait.between(0, 0.35)) * luck.noise(512))
    return swell * looked_up(load, share * turns)


def _all_tones(luck: Draws, tones: Tones, change_db: Array, shaft: Shaft, colour: Array) -> Array:
    """(n,). Each height differs a little from one recording to the next."""
    rows, columns = tones.heights_db.shape
    changes = change_db * (luck.noise(rows, columns) + luck.noise(rows, 1) / 2)
    phases = luck.between(0, 1, rows, len(HARMONICS) + len(SIDEBANDS))

    def add(total: Array, row: tuple[Tones, Array]) -> tuple[Array, None]:
        heard = row[0].present > 0
        return jax.lax.cond(heard, lambda: total + wave(*row, shaft, colour), lambda: total), None

    tones = tones._replace(heights_db=tones.heights_db + changes)
    return jax.lax.scan(add, jnp.zeros(len(shaft.angle)), (tones, phases))[0]


def _ringing(
    keys: tuple[Array, Array],
    sources: _Source,
    shaft: Shaft,
    structure: Structure,
    rub: Array,
    noises: Array,
) -> tuple[Array, Array]:
    """The (bins,) spectrum of all the sources, and their (sources, 2) levels over both `noises`."""
    count = min(len(shaft.angle) // 4, int(1.05 * LONGEST_PATTERN * REVOLUTIONS[1])) + EARLY

    def strike(spectrum: Array, row: tuple[Any, ...]) -> tuple[Array, Array]:
        source, pattern_key, train_key = row

        def struck() -> tuple[Array, Array]:
            own = source.modes.response(structure.frequency)
            response = jnp.where(source.shared > 0, structure.path + source.shared * own, own)
            response = jnp.where(source.rubs, rub + response / 4, response)
            ringing = (
                jnp.fft.rfft(force(pattern_key, train_key, source.train, shaft, count)) * response
            )
            powers = structure.octaves.powers(ringing)
            levels = jnp.stack([level_db(powers, noise) for noise in noises])
            heard, gain_db = (
                powers[-1] > 1e-12,
                source.level - levels[0],
            )  # Rare strays may miss it.
            gain = jnp.where(heard, 10 ** (gain_db / 20), 0)
            return spectrum + gain * ringing, jnp.where(heard, levels + gain_db, ABSENT_DB)

        return jax.lax.cond(
            source.level > ABSENT_DB, struck, lambda: (spectrum, jnp.full(2, ABSENT_DB))
        )

    rows = sources, *(jax.random.split(key, len(sources.level)) for key in keys)
    return jax.lax.scan(strike, jnp.zeros_like(structure.path), rows)


def _rubbing(trait: Draws, structure: Structure, level: Array) -> tuple[Array, Array]:
    """The path of a damaged part's rubbing, and the noise's colour with that added."""
    powers, path = structure.octaves.powers, structure.path
    rub = trait.gain(-20, 6) * path + random_modes(trait, structure.lowest, 2).response(
        structure.frequency
    )
    gain = 10 ** ((level - level_db(powers(rub), powers(structure.colour))) / 20)
    return rub * (jnp.abs(path).max() / jnp.abs(rub).max()), jnp.hypot(
        structure.colour, gain * jnp.abs(rub)
    )


def record(
    key: Array, machine: Machine, damage: Damage, samples: int, speed: Any = 1.0, sound: Any = False
) -> Recorded:
    """Record a machine for so many `samples` (static), which hold up to 150 revolutions.

    `speed` is a ratio to its usual one. With `sound` it is recorded as before the damage.
    """
    traits_key, patterns_key = jax.random.split(machine.key)
    luck_key, noise_key, trains_key = jax.random.split(key, 3)
    trait, luck = Draws(traits_key, 1024, 4096), Draws(luck_key, 4224, 4736)
    bearing, orders, hz = machine.bearing, machine.bearing.orders, machine.shaft_hz * speed
    levels, rubbing = (jnp.where(sound, ABSENT_DB, level) for level in damage[:2])
    damage = damage._replace(levels=levels, rubbing=rubbing)
    is_damaged, is_rough = damage.levels > ABSENT_DB, damage.rubbing > ABSENT_DB
    shaft = _wandering(trait, luck, samples * hz / machine.sample_rate, samples)
    passed_per_rev = machine.band * machine.sample_rate / machine.shaft_hz
    structure = Structure.random(trait, samples, machine.band, orders.inner / passed_per_rev)

    # Noise.
    swell = _swell(trait, luck, shaft, orders, machine.mains_hz / hz, is_damaged[BALL] & is_rough)
    rub, colour = _rubbing(trait, structure, damage.rubbing)
    noises = jnp.stack([structure.octaves.powers(each) for each in (colour, structure.colour)])
    noises *= samples * (swell**2).mean()
    white = jax.random.normal(noise_key, (samples,))
    spectrum = jnp.fft.rfft(white * swell) * colour

    # Tones. They and the knocks differ between recordings, and twice as much at another speed.
    change_db = trait.spread(0.5, 3) * jnp.where(jnp.abs(jnp.log(speed)) > 0.03, 2, 1)
    top_order, is_slow = passed_per_rev / speed / 2, machine.shaft_hz < SLOW_HZ
    tones = _stacked(machine_tones(trait, orders, machine.mains_hz / hz, top_order, is_slow))
    hushed = trait.either(0.3, trait.gain(5, 25), 1)  # On a test rig tones far outdo the noise.
    spectrum += hushed * jnp.fft.rfft(_all_tones(luck, tones, change_db, shaft, structure.colour))

    # Impacts. Those that the sound machine had do not grow with the noise of rubbing.
    foreign_kind = trait.whole(0, 2)
    has, others = zip(*_nuisances(trait, bearing, foreign_kind))
    is_new = trait.chance(damage.new_knocks, len(has))
    others_db = trait.between(-16, 14, len(has)).at[-1].set(trait.between(*LEVELS_DB))
    others_db += change_db * luck.noise(len(has)) - level_db(noises[0], noises[1]) * ~is_new
    others_db = jnp.where(jnp.stack(has) & ~(is_new & sound), others_db, ABSENT_DB)
    trains = *impacts.faults(trait, bearing, is_damaged[BALL]), *others
    wanted = jnp.concatenate([_fault_levels(trait, luck, damage), others_db])
    sources = [
        _Source(
            train,
            level,
            random_modes(trait, structure.lowest, 2),
            trait.either(0.6, trait.gain(-20, 0)),
            rubs,
        )
        for train, level, rubs in zip(trains, wanted, jnp.pad(is_damaged & is_rough, (0, len(has))))
    ]
    keys = patterns_key, trains_key
    ringing, levels = _ringing(keys, _stacked(sources), shaft, structure, rub, noises)
    (seen, over_sound), other = levels[: len(FAULTS)].T, levels[len(FAULTS) :, 0]
    other = other.at[:-1].add(-KNOCKS_DISCOUNT_DB)

    signal = _filtered(trait, spectrum + ringing, structure, machine.band, white)
    gain = speed ** trait.between(0.5, 2) * 10 ** (change_db * luck.noise() / 40)
    return Recorded(
        gain * _digitised(trait, signal),
        seen,
        jnp.where(is_damaged, over_sound, seen),
        jnp.where(np.arange(3) == foreign_kind, other[-1], ABSENT_DB),
        other.max(),
        other.max(where=is_new, initial=ABSENT_DB),
    )


def _filtered(
    trait: Draws, spectrum: Array, structure: Structure, band: Array, white: Array
) -> Array:
    """(n,) through the recorder's Butterworth filter, past which is only its own noise."""
    frequency = structure.frequency
    passed = (1 + jnp.minimum(frequency / 0.47, 8) ** (2 * trait.whole(5, 20))) ** -0.5
    usual = jnp.exp(jnp.log(structure.colour).mean(where=frequency < 0.5))
    floor = usual * trait.gain(-50, -8) * (band < 1)
    passed = jnp.where(band < 1, passed, 1)
    return jnp.fft.irfft(spectrum * passed, len(white)) + floor * white[::-1]


def _digitised(trait: Draws, signal: Array) -> Array:
    """A recorder may clip, or have few bits."""
    limit = signal.std() * trait.either(0.05, trait.between(2, 6), 1e6)
    step = signal.std() / trait.either(0.1, trait.spread(8, 100), 1e6)
    return jnp.round(signal.clip(-limit, limit) / step) * step

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.signal import hilbert

import ptda
from ptda.data.machine import DEMO_ORDERS
from ptda.simulation.impacts import Bearing
from ptda.simulation.machines import Damage, Machine, random_damage, random_machine
from ptda.simulation.recorder import record
from ptda.simulation.shaft import Shaft, periodic
from ptda.simulation.trains import Train, force

SHAFT, KEY = Shaft.at(jnp.arange(40000) / 400), jax.random.key(0)
SAMPLES = 2**14
recorded = jax.jit(record, static_argnums=3)


def rig(seed):
    return Machine(jax.random.key(seed), Bearing.of(DEMO_ORDERS), 30.0, 12000.0, 50.0)


def test_a_periodic_source_has_the_amplitudes_asked_for():
    wave = periodic(SHAFT.angle, jnp.array([1.0, 0, 0.25]), jnp.array([0.1, 0.2, 0.7]))
    amplitudes = np.abs(np.fft.rfft(wave))[[100, 200, 300]] * 2 / len(wave)
    assert amplitudes == pytest.approx([1, 0, 0.25], abs=0.01)


def test_impulses_fall_at_their_angles_as_the_speed_changes():
    shaft = Shaft.at(20 * jnp.linspace(0, 1, 10001) * (1 + jnp.linspace(0, 1, 10001)))
    struck = np.asarray(shaft.impulses(jnp.array([15.0, -1, 41]), jnp.ones(3)))
    assert struck.sum() == pytest.approx(1) and struck.argmax() == 5000


def test_a_load_zone_gives_the_sidebands_of_its_bessel_series():
    train = Train(order=5.4, zone_depth=1.0)
    lines = np.abs(np.fft.rfft(force(KEY, KEY, train, SHAFT, 600)))
    # exp(cos x) = I0(1) + 2 I1(1) cos x + 2 I2(1) cos 2x + ...
    assert lines[[440, 640, 740]] / lines[540] == pytest.approx([0.446, 0.446, 0.107], abs=0.02)


def test_the_machines_cover_every_case():
    keys = jax.random.split(KEY, 2000)
    machines = jax.jit(jax.vmap(lambda key: random_machine(key, 2**17)))(keys)
    counts = (jax.jit(jax.vmap(random_damage))(keys).levels > -4).sum(1)
    orders, turns = machines.bearing.orders, 2**17 * machines.shaft_hz / machines.sample_rate
    assert set(counts.tolist()) == {0, 1, 2} and turns.min() > 10.9 and turns.max() < 151
    assert machines.shaft_hz.min() < 1 and (orders.cage > 1).any() and machines.band.min() < 0.1
    assert (jnp.abs(orders.outer - orders.outer.round()) < 0.08).mean() > 0.35
    plain = ~machines.bearing.carried
    assert (orders.inner + orders.outer)[plain] == pytest.approx(machines.bearing.elements[plain])


def test_a_fault_adds_its_impacts_to_the_same_machine_at_the_level_asked_for():
    for seed in range(8):
        sound, faint, loud = (
            recorded(KEY, rig(seed), Damage(np.array([-60, level, -60, -60], np.float32)), SAMPLES)
            for level in (-60, 0, 12)
        )
        assert loud.levels[1] == pytest.approx(12, abs=0.01) and sound.levels.max() < -4
        added = [np.asarray(each.signal - sound.signal) for each in (faint, loud)]
        envelope = np.abs(np.fft.rfft(np.abs(hilbert(added[1])), 4 * SAMPLES))
        orders = np.fft.rfftfreq(4 * SAMPLES, 30 / 12000)
        near = (orders > 3.2) & (orders < 4.2)
        assert orders[near][envelope[near].argmax()] == pytest.approx(DEMO_ORDERS.outer, rel=0.03)
        if sound.levels[1] == -60:
            assert added[1].std() / added[0].std() == pytest.approx(4, rel=0.1)


def test_labelled_machines_repeat_and_are_what_the_diagnoser_finds():
    def drawn():
        return ptda.simulate_machines(KEY, 24, SAMPLES, "6205", 1800, 12000, (8, 20))

    made = drawn()
    np.testing.assert_array_equal(made.signals, drawn().signals)
    assert made.signals.shape == (24, SAMPLES) and made.labels[:5].tolist() == [0, 1, 2, 3, 0]
    verdicts = [ptda.assess(x, 12000, 1800, "6205").verdict for x in np.asarray(made.signals)]
    names = np.array(["healthy", "inner", "ball", "outer"])[made.labels]
    assert np.mean((verdicts == names)[names != "healthy"]) >= 0.8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0, 8192), "from 1 up"),
        ((4, 100), "4096 to"),
        ((4, 8192, "6205"), "or none of them"),
        ((4, 2**20, "6205", 1500, 12000), "revolutions"),
    ],
)
def test_bad_sizes_are_refused(arguments, message):
    with pytest.raises(ptda.InputError, match=message):
        ptda.simulate_machines(KEY, *arguments)

import os
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np

from ptda.data.download import catalogue
from ptda.data.machine import DEMO_ORDERS, shaft_profile, vibration
from ptda.data.public import ORDERS
from ptda.diagnosis.learning import Learner, Training
from ptda.io.reading import described_row, read_array
from ptda.monitoring.model_folder import load_plant

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
TOY = {"steps": 120, "batch_size": 32}


def spectra(classes, counts, seed=0, gain=1.0, length=64):
    """Noise with one peak, whose place is the class."""
    labels = np.repeat(classes, counts)
    peaks = np.exp(-0.5 * ((np.arange(length) - 8 - 11 * labels[:, None]) / 1.5) ** 2)
    noise = np.random.default_rng(seed).normal(0, 0.08, peaks.shape)
    return (gain * peaks + noise).astype(np.float32), labels


def toy(classes=(0, 1, 2), counts=40):
    """Three source classes, and a weaker target. Equal sizes share one compilation."""
    return *spectra([0, 1, 2], 40), *spectra(classes, counts, seed=1, gain=0.8)


def assert_same(first, second, tolerance=0.0):
    for a, b in zip(jax.tree.leaves(first), jax.tree.leaves(second), strict=True):
        np.testing.assert_allclose(a, b, rtol=tolerance, atol=tolerance)


def machine(faults=(), hz=25.0, seconds=4, rate=12000, seed=0, orders=DEMO_ORDERS, severity=1.0):
    angle = shaft_profile([hz, hz], seconds, rate)
    return vibration(np.random.default_rng(seed), angle, rate, orders, faults, severity)


def reading(signal, rpm=1500, rate=12000, units=""):
    return read_array(signal, described_row("", "signal", rate, rpm, units=units))


def baseline_of(*signals, orders=None, adapt=False, **how):
    """A diagnoser that has learned these as healthy."""
    learner = Learner(orders, Training(seeds=1, adapt=adapt), ["healthy"] * len(signals))
    for number, signal in enumerate(signals):
        learner.add(f"baseline {number}", "healthy", reading(signal, **how))
    return learner.finish()


def assessed(diagnoser, signal, **how):
    return diagnoser.diagnose(diagnoser.analyse(reading(signal, **how)))


def diagnoser_in(folder):
    (only,) = load_plant(folder).values()
    return only


def write_jnu(folder):
    """Short simulated stand-ins for the JNU files, in their format."""
    (folder / "jnu").mkdir()
    for seed, entry in enumerate(catalogue("jnu")):
        faults = [] if entry.label == "healthy" else [entry.label]
        x = machine(faults, int(entry.rpm) / 60, 3200 / int(entry.rpm), 50000, seed, ORDERS["jnu"])
        (folder / "jnu" / entry.file).write_text("\n".join(map(str, x.round(3))))
    return folder


def plant(folder, *names):
    """Put a user's files there. Gives a function that says whether all are as they were."""
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"my own {name}")
    return lambda: all((folder / name).read_text() == f"my own {name}" for name in names)


def start(*arguments, cwd=None, **environment):
    """Python in a process of its own."""
    command = [sys.executable, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    return subprocess.Popen(command, cwd=cwd, env=variables, **pipes)


def finish(process, status=0):
    try:
        output = process.communicate(timeout=600)[0]
    finally:
        process.kill()
    assert process.returncode == status, output
    return output

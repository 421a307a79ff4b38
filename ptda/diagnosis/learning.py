"""Builds a diagnoser from a checked table: the baseline, and whatever is trained on it."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np

from ptda.diagnosis import teaching
from ptda.diagnosis.checks import Summary, each_loaded
from ptda.diagnosis.diagnoser import NO_BEARING, Diagnoser, Tier, hear
from ptda.diagnosis.examples import Examples, gear_inputs
from ptda.diagnosis.profile import Bands, Profile, at_rate, make_profile
from ptda.diagnosis.rotor import shaft_lines
from ptda.diagnosis.thresholds import Thresholds
from ptda.diagnosis.verdict import HEALTHY, obstacle
from ptda.errors import InputError
from ptda.features.gear import GearFrontEnd
from ptda.fitting import fit_network
from ptda.io.loading import Loaded
from ptda.io.recording import Recording, spread
from ptda.recipes import DEFAULT, given
from ptda.signal.bearing import Orders
from ptda.training.config import Config
from ptda.training.state import Network

POOL = 4096
"""About the most real windows of a domain that the labelled faults' network sees."""
HEALTHY_PIECES = 32
"""About the most pieces of healthy recordings that faults are simulated over."""
LONGEST_WINDOW = 2**16
"""Samples. Slow shafts make long windows, so their recordings are brought to a lower rate."""
OTHER_RATE = 1.4


def _bands(summaries: list[Summary], orders: Orders) -> list[Bands]:
    """One for each clearly different sample rate, none above the slowest labelled recording's."""
    speeds = [summary.shaft_hz for summary in summaries]
    design = partial(Bands.design, orders, shaft_hz=max(speeds))
    highest = max(LONGEST_WINDOW * min(speeds) / design(1.0).span, 12 * max(orders) * max(speeds))
    ceiling = min(4 * highest, *(s.sample_rate for s in summaries if s.row.label))
    rates = sorted(min(summary.sample_rate, ceiling) for summary in summaries)
    chosen = [rates[0] / np.ceil(rates[0] / highest)]
    for rate in rates:
        chosen += [rate] if rate > OTHER_RATE * chosen[-1] else []
    return [design(float(rate)) for rate in chosen]


def _windows(front: GearFrontEnd, loaded: Loaded, recordings: int) -> np.ndarray:
    inputs = gear_inputs(front, loaded)
    return inputs[spread(len(inputs), max(2, POOL // recordings))]


def _examples(
    front: GearFrontEnd,
    source: list[tuple[str, np.ndarray]],
    target: list[np.ndarray],
    method: str,
    seeds: int,
    steps: int | None,
) -> Examples:
    labels = tuple(dict.fromkeys([HEALTHY, *(label for label, _ in source)]))
    source_x = np.concatenate([inputs for _, inputs in source])
    source_y = np.concatenate(
        [np.full(len(x), labels.index(label), np.int32) for label, x in source]
    )
    means = np.stack([source_x[source_y == number].mean(0) for number in range(len(labels))])
    config = Config(**{**DEFAULT.gear_config, **given({"steps": steps})})
    network = Network(DEFAULT.methods[method], config, len(labels))
    # Unlike a user's arrays, these inputs have one scale however much the recordings differ.
    model = fit_network(network, source_x, source_y, np.concatenate(target), tuple(range(seeds)))
    return Examples(front, model, labels, means)


def learn(
    summaries: list[Summary], orders: Orders | None, seeds: int, steps: int | None, adapt: bool
) -> Diagnoser:
    """Adapt the network to any healthy recordings, and train ASY-WLB on any labelled faults."""
    labelled = [summary.row for summary in summaries if summary.row.label]
    unlabelled = [summary.row for summary in summaries if not summary.row.label]
    if not labelled:
        return Diagnoser(orders)
    healthy = [row for row in labelled if row.label == HEALTHY]
    has_examples, limits = len(healthy) < len(labelled), Thresholds()
    simulated_over = {healthy[number] for number in spread(len(healthy), HEALTHY_PIECES)}
    all_bands = _bands(summaries, orders or NO_BEARING)
    speed = float(np.median([summary.shaft_hz for summary in summaries]))
    front = GearFrontEnd.design(all_bands[0].sample_rate, speed)

    profiles: list[dict[str, list[Profile]]] = [defaultdict(list) for _ in all_bands]
    pieces: list[Recording] = []
    source, notes, shaft, unit = [], [], [], None
    for row, loaded in each_loaded("Baseline", labelled):
        unit = unit or loaded.unit
        try:
            loaded = loaded.in_unit(unit)
        except InputError as error:
            raise InputError(row.problem(error)) from None
        heard = hear(loaded, orders, has_examples, limits)
        if loaded.repeat_seconds:
            raise InputError(f"{row.path} cannot be a labelled recording. {obstacle(heard)}")
        doubt = [f"the signal suggests {heard.doubted_rpm:.0f} rpm"] if heard.doubted_rpm else []
        notes += [f"{row.path}: {note}" for note in heard.loaded.notes + doubt]
        for bands, by_label in zip(all_bands, profiles):
            by_label[row.label].append(
                make_profile(bands, at_rate(heard.loaded, bands.sample_rate, bands.span))
            )
        if row.label == HEALTHY:
            shaft.append(shaft_lines(heard))
        if row in simulated_over:
            kept = spread(len(heard.pieces), HEALTHY_PIECES // len(simulated_over))
            pieces += [heard.pieces[number].faster(heard.moved) for number in kept]
        if has_examples:
            source.append((row.label, _windows(front, heard.loaded, len(labelled))))

    tiers = [Tier(bands, dict(by_label)) for bands, by_label in zip(all_bands, profiles)]
    diagnoser = Diagnoser(orders, tiers=tiers, notes=notes, limits=limits, shaft=shaft, unit=unit)
    if orders and adapt:
        weights = teaching.adapt(teaching.machine_lessons(pieces, orders), seeds, steps)
        diagnoser = replace(diagnoser, weights=weights)
    if has_examples:
        settled = (
            hear(loaded, orders, True, limits).loaded
            for _, loaded in each_loaded("Spectra", unlabelled)
        )
        target = [_windows(front, loaded, len(unlabelled)) for loaded in settled]
        # ASY-WLB takes most of its target for known classes, so it cannot doubt a lone recording.
        method = "asy-wlb" if adapt and len(target) > 1 else "source-only"
        diagnoser = replace(
            diagnoser, examples=_examples(front, source, target, method, seeds, steps)
        )
    return diagnoser

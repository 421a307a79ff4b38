"""The built-in benchmarks: which domains and classes each task has."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import permutations
from operator import attrgetter
from typing import NamedTuple

from ptda.data.download import Entry
from ptda.signal.bearing import CLASSES

SIMULATED, REAL = "simulated", "real"
GEARBOX_CLASSES = {
    "H": "spur 1",
    "C": "spur 6",
    "I": "spur 7",
    "W": "spur 2",
    "K": "spur 4",
    "P": "spur 8",
}
OTTAWA_CLASSES = {"H": "healthy", "I": "inner", "O": "outer", "B": "ball", "C": "compound"}
BEARING_CLASSES = dict(zip("HIBO", CLASSES))


class Transfer(NamedTuple):
    """The source and target domains of a task, and the classes that each has, by number."""

    source: str
    target: str
    source_classes: tuple[int, ...]
    target_classes: tuple[int, ...]


@dataclass(frozen=True)
class Benchmark:
    """Tasks over one data set, or several.

    Attributes:
        files: the data sets' names in the catalogue.
        family: "ptpai" for bearings, and "asy-wlb" for whatever has the gear front end.
        classes: their names; the first is healthy.
        tasks: by name.
        domain: the one that a catalogued recording belongs to.
        twin: the recordings are simulated after the catalogue's entries.
        label: a recording's class, with the gear front end. One not in `classes` is left out.
        by_geometry: each rig's inputs are read at its own bearing's orders.
    """

    files: tuple[str, ...]
    family: str
    classes: tuple[str, ...]
    tasks: dict[str, Transfer]
    domain: Callable[[Entry], str] = lambda entry: REAL
    twin: bool = False
    label: Callable[[Entry], str] = attrgetter("label")
    by_geometry: bool = False

    @property
    def domains(self) -> set[str]:
        return {domain for task in self.tasks.values() for domain in (task.source, task.target)}


def _transfer(source: str, target: str, classes: dict[str, str], letters: str) -> Transfer:
    """`letters` spells the shared classes, then the source's own, then the target's own."""
    shared, source_only, target_only = letters.split("/")

    def numbers(chosen: str) -> tuple[int, ...]:
        return tuple(number for number, letter in enumerate(classes) if letter in chosen)

    return Transfer(source, target, numbers(shared + source_only), numbers(shared + target_only))


def _simulated_to_real(
    files: str, prefix: str, targets: str = "HIBO HIB HBO HI HO I B"
) -> Benchmark:
    tasks = {
        f"{prefix}{number}": _transfer(SIMULATED, REAL, BEARING_CLASSES, f"{shared}/HIBO/")
        for number, shared in enumerate(targets.split(), 1)
    }
    return Benchmark((files,), "ptpai", CLASSES, tasks)


def _t_tasks(source: str, target: str) -> dict[str, Transfer]:
    splits = "HCIWKP// HCIW/KP/ HIWKP//C HI/WK/CP HIWP/K/C HIW/KP/C HWK/I/CP HCIK/W/P".split()
    return {
        f"T{number}": _transfer(source, target, GEARBOX_CLASSES, letters)
        for number, letters in enumerate(splits, 1)
    }


def _gearbox(source: str, target: str, domain: Callable[[Entry], str]) -> Benchmark:
    classes = tuple(GEARBOX_CLASSES.values())
    return Benchmark(("phm2009",), "asy-wlb", classes, _t_tasks(source, target), domain)


def _cwru_loads() -> Benchmark:
    """From 0 to 2 hp, which slows the shaft by 3%: a change of load, as in the ASY-WLB paper."""

    def label(entry: Entry) -> str:
        return entry.label if entry.label == "healthy" else f"{entry.label} {entry.condition}"

    classes = "healthy", "outer 021", "inner 007", "ball 007", "outer 007", "inner 021"
    tasks = _t_tasks("1797", "1750")
    return Benchmark(("cwru",), "asy-wlb", classes, tasks, attrgetter("rpm"), label=label)


def _ottawa(twin: bool) -> Benchmark:
    splits = "HIOBC// HIO/BC/ HIOB//C HI/O/BC HIB/O/C HIB/O/C HOB/I/C HIO/B/C".split()
    profiles = "AB AB AB AB AB AC BD CD".split()
    tasks = {
        f"O{number}": _transfer(pair[0], pair[1], OTTAWA_CLASSES, letters)
        for number, (pair, letters) in enumerate(zip(profiles, splits), 1)
    }
    classes = tuple(OTTAWA_CLASSES.values())
    return Benchmark(("ottawa",), "asy-wlb", classes, tasks, attrgetter("condition"), twin)


def _between(files: str, domains: str, field: str, letters: str = "HIBO") -> Benchmark:
    """Every ordered pair of some values of one field of the catalogue."""
    tasks = {
        f"{source}-{target}": _transfer(source, target, BEARING_CLASSES, f"{letters}//")
        for source, target in permutations(domains.split(), 2)
    }
    return Benchmark((files,), "ptpai", CLASSES, tasks, attrgetter(field))


def _cross_machine() -> Benchmark:
    """A pair has the classes that both rigs have. Its partial target lacks one race's fault."""
    rigs, tasks = ("cwru", "hit_sm", "uestc"), {}
    for number, pair in enumerate(permutations(rigs, 2)):
        shared, missing = "HIO" if "hit_sm" in pair else "HIBO", "OI"[number % 2]
        name, partial = "-".join(pair), f"{shared.replace(missing, '')}/{missing}/"
        tasks[name] = _transfer(*pair, BEARING_CLASSES, f"{shared}//")
        tasks[f"{name}-partial"] = _transfer(*pair, BEARING_CLASSES, partial)
    return Benchmark(rigs, "ptpai", CLASSES, tasks, attrgetter("dataset"), by_geometry=True)


def _between_loads() -> Benchmark:
    pairs = ("0", "90"), ("90", "0"), ("30", "60"), ("60", "30")
    tasks = {"-".join(pair): Transfer(*pair, (0, 1), (0, 1)) for pair in pairs}
    classes = "healthy", "broken tooth"
    return Benchmark(("sq_gearbox",), "asy-wlb", classes, tasks, attrgetter("condition"))


def _speed_and_load(entry: Entry) -> str:
    return f"{entry.rpm} rpm, {entry.condition}"


BENCHMARKS = {
    "cwru": _simulated_to_real("cwru", "C"),
    "jnu": _simulated_to_real("jnu", "J"),
    "hit_sm": _simulated_to_real("hit_sm", "H", "HIO HI HO I O"),
    "uestc": _simulated_to_real("uestc", "U"),
    "cross-machine": _cross_machine(),
    "cwru-size": _between("cwru", "007 014 021", "condition"),
    "cwru-load": _cwru_loads(),
    "hit_sm-speed": _between("hit_sm", "600 1200", "rpm", "HIO"),
    "uestc-speed": _between("uestc", "800 1400", "rpm"),
    "sq_gearbox-load": _between_loads(),
    "phm2009": _gearbox("1800 rpm, low load", "3000 rpm, low load", _speed_and_load),
    "phm2009-load": _gearbox("low load", "high load", attrgetter("condition")),
    "phm2009-back": _gearbox("3000 rpm, low load", "1800 rpm, low load", _speed_and_load),
    "phm2009-load-back": _gearbox("high load", "low load", attrgetter("condition")),
    "ottawa": _ottawa(twin=False),
    "ottawa-simulated": _ottawa(twin=True),
}

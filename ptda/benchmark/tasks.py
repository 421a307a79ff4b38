"""The benchmarks: which domains and classes each task has."""

from dataclasses import dataclass
from typing import NamedTuple

from ptda.errors import require_choice
from ptda.signal.bearing import CLASSES


class Task(NamedTuple):
    """The source and target domains, and the classes that each has, by number."""

    source: str
    target: str
    source_classes: tuple[int, ...]
    target_classes: tuple[int, ...]


@dataclass(frozen=True)
class Benchmark:
    """Tasks over one data set.

    Attributes:
        files: the public data set that it reads, or None if it is simulated.
        family: "ptpai" for simulated faults to real ones, "asy-wlb" between working conditions.
        classes: their names; the first is healthy.
        tasks: by name.
    """

    files: str | None
    family: str
    classes: tuple[str, ...]
    tasks: dict[str, Task]


def _simulated_to_real(files: str, prefix: str, has_ball: bool = True) -> Benchmark:
    targets = [(0, 1, 2, 3), (0, 1, 2), (0, 2, 3), (0, 1), (0, 3), (1,), (2,)]
    if not has_ball:
        targets = [(0, 1, 3), (0, 1), (0, 3), (1,), (3,)]
    tasks = {
        f"{prefix}{number}": Task("simulated", "real", (0, 1, 2, 3), target)
        for number, target in enumerate(targets, 1)
    }
    return Benchmark(files, "ptpai", CLASSES, tasks)


def _task(source: str, target: str, letters: str, classes: str) -> Task:
    """`classes` spells the shared ones, then the source's own, then the target's own."""
    shared, source_only, target_only = (
        [letters.index(c) for c in part] for part in classes.split("/")
    )
    return Task(
        source, target, tuple(sorted(shared + source_only)), tuple(sorted(shared + target_only))
    )


def _gearbox(source: str, target: str) -> Benchmark:
    splits = [
        "HCIWKP//",
        "HCIW/KP/",
        "HIWKP//C",
        "HI/WK/CP",
        "HIWP/K/C",
        "HIW/KP/C",
        "HWK/I/CP",
        "HCIK/W/P",
    ]
    tasks = {f"T{n}": _task(source, target, "HCIWKP", split) for n, split in enumerate(splits, 1)}
    return Benchmark("phm2009", "asy-wlb", tuple(f"spur {n}" for n in (1, 6, 7, 2, 4, 8)), tasks)


def _ottawa(files: str | None) -> Benchmark:
    splits = [
        "HIOBC//",
        "HIO/BC/",
        "HIOB//C",
        "HI/O/BC",
        "HIB/O/C",
        "HIB/O/C",
        "HOB/I/C",
        "HIO/B/C",
    ]
    rows = enumerate(zip("AAAAAABC", "BBBBBCDD", splits), 1)
    tasks = {
        f"O{n}": _task(f"-{source}-", f"-{target}-", "HIOBC", split)
        for n, (source, target, split) in rows
    }
    return Benchmark(files, "asy-wlb", ("healthy", "inner", "outer", "ball", "compound"), tasks)


BENCHMARKS = {
    "cwru": _simulated_to_real("cwru", "C"),
    "jnu": _simulated_to_real("jnu", "J"),
    "hit_sm": _simulated_to_real("hit_sm", "H", has_ball=False),
    "uestc": _simulated_to_real("uestc", "U"),
    "phm2009": _gearbox("30hz_Low", "50hz_Low"),
    "phm2009-load": _gearbox("Low", "High"),
    "ottawa": _ottawa("ottawa"),
    "ottawa-simulated": _ottawa(None),
}
"""For the gearbox and Ottawa, a domain is every recording with its name in the file's name."""


def get_benchmark(name: str) -> Benchmark:
    """Look up a benchmark."""
    require_choice("data set", name, BENCHMARKS)
    return BENCHMARKS[name]

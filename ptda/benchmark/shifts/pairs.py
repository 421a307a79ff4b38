"""Which pairs of domains there are. No rig is in both halves.

Settings are chosen on the development half. The held-out half is only for scoring them.
"""

from typing import Literal, NamedTuple

DEVELOPMENT, HELD_OUT = "development", "held-out"
DIGITS = "digits"
View = Literal["spectrum", "order", "envelope", "raw", "pixels"]


class Domain(NamedTuple):
    """One side of a pair.

    Attributes:
        rig: a data set's folder, or `DIGITS`.
        files: a name or pattern for each class. "name:2" is that file's third sensor.
        noise: added white noise, as a share of the signal's RMS, or of the darkest pixel.
        faster: the recording is replayed this many times as fast.
        turned: degrees by which a digit is rotated.
        blurred: the deviation in pixels of a Gaussian blur.
    """

    rig: str
    files: tuple[str, ...] = ()
    noise: float = 0.0
    faster: float = 1.0
    turned: float = 0.0
    blurred: float = 0.0


class Pair(NamedTuple):
    """A source and a target with the same `classes`, of which the first is the common one."""

    half: str
    view: View
    classes: tuple[str, ...]
    source: Domain
    target: Domain


def _named(rig: str, pattern: str, names: str) -> Domain:
    return Domain(rig, tuple(pattern.format(name) for name in names.split()))


def _cwru(load: int) -> Domain:
    first_records = 97, 105, 169, 209, 118, 185, 222, 130, 197, 234
    return Domain("cwru", tuple(f"{first + load}.mat" for first in first_records))


def _gearbox(condition: str) -> Domain:
    return _named("phm2009", f"spur {{}}_{condition}_1.zip", "1 2 4 6 7 8")


def _hit_sm(rpm: int, names: str = "Normal IR2 IR8 OR2 OR8") -> Domain:
    return _named("hit_sm", f"{{}}_{rpm}.mat", names)


def _uestc(rpm: int, names: str = "N I B O") -> Domain:
    return _named("uestc", f"{{}}_{rpm}_1.mat", names)


def _sq_gearbox(load: int) -> Domain:
    files = (f"{state}30hz{load}_a{sensor}.npy" for state in "hb" for sensor in range(1, 5))
    return Domain("sq_gearbox", tuple(files))


def _altered(half: str, view: View, classes: tuple[str, ...], on: Domain, **how: float) -> Pair:
    """A simulated shift. The two sides get different samples."""
    return Pair(half, view, classes, on, on._replace(**how))  # type: ignore[arg-type]


_BEARING = "healthy", "inner", "ball", "outer"
_CWRU = "healthy", *(f"{fault} {size}" for fault in _BEARING[1:] for size in (7, 14, 21))
_SPUR = tuple(f"spur {case}" for case in (1, 2, 4, 6, 7, 8))
_NUMERALS = tuple(map(str, range(10)))
_ROTOR = "healthy", "unbalance 1", "unbalance 2"
_MACHINES = "fan", "compressor k3", "compressor k5", "pump"
_HIT_SM = "healthy", "inner 2", "inner 8", "outer 2", "outer 8"
_MFS = *_BEARING, "inner and outer", "inner and ball", "outer and ball"
_SQ = tuple(f"{state} {sensor}" for state in ("healthy", "broken") for sensor in range(1, 5))
_IMS = tuple(f"bearing {number}" for number in range(1, 5))
_MFS_FILES = _named("mfs", "{}.npy", "H IF RF OF IF-OF IF-RF OF-RF")

PAIRS = {
    "cwru-load": Pair(DEVELOPMENT, "spectrum", _CWRU, _cwru(0), _cwru(3)),
    "cwru-load-raw": Pair(DEVELOPMENT, "raw", _CWRU, _cwru(2), _cwru(0)),
    "cwru-size": Pair(
        DEVELOPMENT,
        "envelope",
        _BEARING,
        _named("cwru", "{}.mat", "97 105 118 130"),
        _named("cwru", "{}.mat", "99 211 224 236"),
    ),
    "phm2009-speed": Pair(DEVELOPMENT, "order", _SPUR, _gearbox("30hz_Low"), _gearbox("50hz_Low")),
    "phm2009-slower": Pair(
        DEVELOPMENT, "spectrum", _SPUR, _gearbox("50hz_High"), _gearbox("30hz_High")
    ),
    "phm2009-load": Pair(
        DEVELOPMENT, "spectrum", _SPUR, _gearbox("50hz_Low"), _gearbox("50hz_High")
    ),
    "phm2009-load-raw": Pair(
        DEVELOPMENT, "raw", _SPUR, _gearbox("30hz_High"), _gearbox("30hz_Low")
    ),
    "unbalance-replay": _altered(
        DEVELOPMENT,
        "spectrum",
        _ROTOR,
        _named("unbalance", "{}_train_*_0[1-5].npy", "healthy unbalance_1 unbalance_2"),
        faster=1.05,
    ),
    "field-place": Pair(
        DEVELOPMENT,
        "spectrum",
        _MACHINES,
        _named("field", "{}.npy", "fan_1_still compressor_k3_1 compressor_k5_1 pump_bvs_1_hore"),
        _named("field", "{}.npy", "fan_3_still compressor_k3_2 compressor_k5_2 pump_bvs_3_motor"),
    ),
    "digits-noise": _altered(DEVELOPMENT, "pixels", _NUMERALS, Domain(DIGITS), noise=0.3),
    "digits-turned": _altered(DEVELOPMENT, "pixels", _NUMERALS, Domain(DIGITS), turned=20),
    "digits-blurred": _altered(DEVELOPMENT, "pixels", _NUMERALS, Domain(DIGITS), blurred=1),
    "hit_sm-speed": Pair(HELD_OUT, "spectrum", _HIT_SM, _hit_sm(600), _hit_sm(1200)),
    "hit_sm-slower": Pair(HELD_OUT, "envelope", _HIT_SM, _hit_sm(1200), _hit_sm(900)),
    "hit_sm-speed-raw": Pair(HELD_OUT, "raw", _HIT_SM, _hit_sm(900), _hit_sm(600)),
    "uestc-speed": Pair(HELD_OUT, "spectrum", _BEARING, _uestc(800), _uestc(1400)),
    "uestc-slower": Pair(HELD_OUT, "order", _BEARING, _uestc(1400), _uestc(1000)),
    "uestc-speed-raw": Pair(HELD_OUT, "raw", _BEARING, _uestc(1000), _uestc(1400)),
    "mfs-noise": _altered(HELD_OUT, "spectrum", _MFS, _MFS_FILES, noise=1),
    "mfs-replay": _altered(HELD_OUT, "spectrum", _MFS, _MFS_FILES, faster=1.05),
    "sq_gearbox-load": Pair(HELD_OUT, "order", _SQ, _sq_gearbox(0), _sq_gearbox(90)),
    "ims-wear": Pair(
        HELD_OUT,
        "spectrum",
        _IMS,
        _named("ims", "2004.02.13.*:{}", "0 1 2 3"),
        _named("ims", "2004.02.18.*:{}", "0 1 2 3"),
    ),
    "hit_sm-uestc": Pair(
        HELD_OUT,
        "envelope",
        ("healthy", "inner", "outer"),
        _hit_sm(1200, "Normal IR2 OR2"),
        _uestc(1200, "N I O"),
    ),
    "uestc-mfs": Pair(
        HELD_OUT, "envelope", _BEARING, _uestc(1400), _named("mfs", "{}.npy", "H IF RF OF")
    ),
}

"""The names under which files state a sample rate, or the time between samples."""

import re

RATES = (100.0, 1e7)
"""In Hz."""
SECONDS = {
    "s": 1.0,
    "sec": 1.0,
    "seconds": 1.0,
    "ms": 1e-3,
    "msec": 1e-3,
    "milliseconds": 1e-3,
    "millis": 1e-3,
}
SECONDS |= dict.fromkeys(["us", "μs", "usec", "microseconds", "micros"], 1e-6) | {
    "ns": 1e-9,
    "nanoseconds": 1e-9,
}
_HERTZ = dict.fromkeys(
    ["hz", "s/s", "sa/s", "sps", "1/s", "samples", "samples/s", "samples/sec"], 1.0
)
_HERTZ |= dict.fromkeys(["k", "khz", "ks/s", "ksa/s", "ksps"], 1e3) | {"mhz": 1e6}
RATE_NAME = r"sampl(?:e|ing)[ _-]?(?:rate|freq(?:uency)?)|fs|sr"
INTERVAL_NAME = r"sampl(?:e|ing)[ _-]?(?:interval|period)|delta[ _]?[tx]|dt|wf_increment"
_NAME = re.compile(
    rf"(?:(?P<rate>{RATE_NAME})|{INTERVAL_NAME})[ _]?[(\[]?(?P<unit>[^\s)\]]*)[)\]]?", re.I
)


def hertz_per_unit(unit: str) -> float | None:
    """None if it is no unit of a rate, as the mg of a sensor's full scale is not."""
    return _HERTZ.get(unit.casefold()) if unit else 1.0


def stated_rate(name: str, value: float, unit: str = "") -> float | None:
    """The rate in Hz that a variable or attribute states, if it is one that does."""
    found = _NAME.fullmatch(name.strip())
    if not found or not 0 < value < float("inf"):
        return None
    unit = unit or found["unit"]
    if found["rate"]:
        return (scale := hertz_per_unit(unit)) and value * scale
    scale = SECONDS.get(unit.casefold()) if unit else 1.0
    rate = scale and float(f"{1 / (value * scale):.7g}")
    return rate if rate and RATES[0] <= rate <= RATES[1] else None


def axis_seconds(unit: str, name: str = "") -> float | None:
    """The seconds in one unit of a channel's axis; None if it is no time, as in a spectrum."""
    if re.match("freq|order|angle", name, re.I):
        return None
    unit = unit.strip(" ()[]").casefold()
    return 1.0 if unit in ("", "time", "second", "secs") else SECONDS.get(unit)

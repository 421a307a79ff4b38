"""When a recording was made: dates as people and loggers write them, read without guessing."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from dateutil import parser

from ptda.errors import InputError
from ptda.io.sniffing import NUMBER

When = datetime | float
"""A date and time, or a plain number such as running hours."""
DATE_ORDERS = ("dmy", "mdy")
EPOCH_SECONDS = (1e9, 4e9)
"""A number in this range counts the seconds since 1970."""
_YEAR = r"(?:19[7-9]|20\d)\d"
_DAY = rf"{_YEAR}(?P<mark>[-_.]?)\d\d(?P=mark)\d\d|\d\d?[-_.]\d\d?[-_.]{_YEAR}"
_CLOCK = r"(?P<hour>[01]\d|2[0-3])[-_.:h]?(?P<minute>[0-5]\d)(?:[-_.:m]?(?P<second>[0-5]\d)s?)?"
_IN_NAME = re.compile(
    rf"(?<!\d)(?P<day>{_DAY})(?:[-_. T]*{_CLOCK}(?:[-_ ]?(?P<half>[ap]m))?(?![\da-y])|(?!\d))", re.I
)


def date_in_name(name: str) -> str:
    """The date and time in a name such as pump_20240203-1032.wav, as text; "" if it has none."""
    every = filter(None, (_IN_NAME.match(name, start) for start in range(len(name))))
    # Eight digits in a row may be a serial number, so a date with marks in it goes first.
    for found in sorted(every, key=lambda found: found["day"].isdecimal()):
        clock = ":".join(filter(None, found.group("hour", "minute", "second")))
        text = f"{re.sub('[_.]', '-', found['day'])} {clock} {found['half'] or ''}".strip()
        if _readings(text):
            return text
    return ""


def _parsed(text: str, day_first: bool) -> datetime | None:
    """A date that lacks its day or year is none, where dateutil would fill in today's."""
    with suppress(ValueError, OverflowError):
        first, second = (
            parser.parse(text, default=datetime(2000 + n, n, n), dayfirst=day_first) for n in (1, 3)
        )
        return first if first == second else None
    return None


def _readings(text: str) -> dict[str, datetime]:
    """What a date means under each of the `DATE_ORDERS` that it can be in."""
    leading = re.match(r"\D*(\d\d?)[-/. ](\d\d?)[-/. ]\d", text)
    if not re.search(_YEAR, text):
        return {}
    if not leading:  # The year comes first, or the month is a word.
        found = _parsed(text, day_first=False)
        return dict.fromkeys(DATE_ORDERS, found) if found else {}
    days = dict(zip(DATE_ORDERS, map(int, leading.groups())))
    each = {order: _parsed(text, day_first=order == "dmy") for order in DATE_ORDERS}
    return {order: found for order, found in each.items() if found and found.day == days[order]}


def _meanings(text: str) -> dict[str, When]:
    if (whole := _IN_NAME.fullmatch(text)) and (plain := date_in_name(whole[0])):
        text = plain
    elif re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise InputError(f"the time {text!r} may have a decimal comma, or thousands. Leave it out.")
    elif NUMBER.fullmatch(text):
        number = float(text.replace(",", "."))
        is_epoch = EPOCH_SECONDS[0] <= number <= EPOCH_SECONDS[1]
        return dict.fromkeys(
            DATE_ORDERS, datetime.fromtimestamp(number, UTC) if is_epoch else number
        )
    if found := _readings(text):
        return dict(found)
    raise InputError(f"the time {text!r} is not a date with a full year. Write 2024-02-03 10:32.")


def _kind(time: When) -> str:
    if not isinstance(time, datetime):
        return "a plain number"
    return "a date with a time zone" if time.tzinfo else "a date without a time zone"


def parse_times(texts: Sequence[str], date_order: str | None = None) -> list[When]:
    """Read times that belong together. One such as 25/03/2024 settles the order for them all.

    Those with a time zone become UTC.

    Raises:
        InputError: one is no time, they are of different kinds, or the order is not settled.
    """
    meanings = {text: _meanings(text) for text in texts}
    allowed = [date_order] if date_order else DATE_ORDERS
    misfits = {
        order: next((text for text in meanings if order not in meanings[text]), None)
        for order in allowed
    }
    orders = [order for order in allowed if misfits[order] is None]
    if not orders:
        examples = ", and ".join(f"{text!r} is not {order}" for order, text in misfits.items())
        raise InputError(f"the dates fit no one order of day and month: {examples}.")
    for text, meaning in meanings.items():
        if (first := meaning[orders[0]]) != (last := meaning[orders[-1]]):
            raise InputError(
                f"the date {text!r} is ambiguous: it may be {first:%d %B} or {last:%d %B}. "
                "Give --date-order dmy or mdy, or write the year first."
            )
    times = [meanings[text][orders[0]] for text in texts]
    kinds = {_kind(time): text for time, text in zip(times, texts)}
    if len(kinds) > 1:
        examples = ", and ".join(f"{text!r} is {kind}" for kind, text in kinds.items())
        raise InputError(f"the times cannot be put in order: {examples}.")
    return [t.astimezone(UTC) if isinstance(t, datetime) and t.tzinfo else t for t in times]

"""National Instruments' TDMS, through npTDMS."""

from collections import Counter
from pathlib import Path
from typing import Any

from nptdms import TdmsFile
from nptdms.scaling import get_scaling

from ptda.errors import InputError
from ptda.io.channels import Channel, Contents, check_size, seconds_since_first
from ptda.io.rates import axis_seconds, stated_rate


def _unit(file: Any, channel: Any) -> str:
    """npTDMS gives the raw counts where it does not know the kind of scale."""
    levels = channel.properties, file[channel.group_name].properties, file.properties
    needs_scale = any(
        facts.get("NI_Scaling_Status") != "scaled"
        and any(n.endswith("]_Scale_Type") for n in facts)
        for facts in levels
    )
    is_raw = needs_scale and get_scaling(*levels) is None
    return "counts" if is_raw else str(channel.properties.get("unit_string", ""))


def read(path: Path) -> Contents:
    # Given an open file, npTDMS does not trust an index file that may lie beside it.
    with path.open("rb") as raw, TdmsFile.open(raw) as file:
        if file.file_status.incomplete_final_segment:
            raise InputError("it is cut off. Copy or export it again.")
        found = [c for group in file.groups() for c in group.channels() if c.dtype.kind in "biufM"]
        lengths, names = list(map(len, found)), Counter(channel.name for channel in found)
        check_size(max(lengths, default=0), sum(lengths), len(found))
        channels, passed_over = [], []
        for number, channel in enumerate(found, 1):
            facts, stamps = channel.properties, channel.dtype.kind == "M"
            axis = (str(facts.get(key, "")) for key in ("wf_xunit_string", "wf_xname"))
            if not (seconds := axis_seconds(*axis)):
                passed_over.append(f"{channel.name} (not in time)")
                continue
            step = seconds * float(facts.get("wf_increment", 0))
            channels.append(
                Channel(
                    f"{channel.group_name}." * (names[channel.name] > 1) + channel.name,
                    seconds_since_first(channel[:]) if stamps else channel[:],
                    number=number,
                    stated_unit=_unit(file, channel),
                    rate=1 / step if step > 0 and step != 1 else None,
                    start=seconds * float(facts.get("wf_start_offset", 0)),
                    stamps=stamps,
                )
            )
        everywhere = {
            **file.properties,
            **{k: v for g in file.groups() for k, v in g.properties.items()},
        }
    rates = {
        stated_rate(name, value)
        for name, value in everywhere.items()
        if isinstance(value, int | float)
    } - {None}
    return Contents(channels, rates.pop() if len(rates) == 1 else None, tuple(passed_over))

"""The command line. It only parses arguments, and imports the rest when a command runs."""

import io
import itertools
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import ptda
from ptda.compilations import reuse_compilations
from ptda.errors import InputError

if TYPE_CHECKING:
    from ptda.report.results import Results

app = typer.Typer(
    help="Diagnose bearing faults without labelled fault data, and compare adaptation methods.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
Out = Annotated[Path, typer.Option(help="The folder to write to.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results.")]
ExactRpm = Annotated[bool, typer.Option("--exact-rpm", help="Take the stated speed as it is.")]
Rpm = Annotated[str | None, typer.Option(help="The speed, or a range such as 700-1100.")]
SampleRate = Annotated[float | None, typer.Option(help="In Hz, if the file does not say.")]
ForceRate = Annotated[bool, typer.Option("--force-rate", help="Use it whatever the file says.")]
Channel = Annotated[str | None, typer.Option(help="A name or column number, if several fit.")]
Tacho = Annotated[str | None, typer.Option(help="A channel of pulses, or of their times.")]
PulsesPerRev = Annotated[int | None, typer.Option(help="Of the --tacho.")]
SpeedChannel = Annotated[str | None, typer.Option(help="A channel of speeds.")]
Steps = Annotated[int | None, typer.Option(help="Training steps, if not the recipe's.")]
Files = Annotated[
    list[Path], typer.Argument(help="Recordings, folders or patterns; or one recordings table.")
]
Channels = Annotated[
    list[str] | None,
    typer.Option(help="A name or column number. Repeat it, or say all, for several sensors."),
]
Units = Annotated[str | None, typer.Option(help="Such as g or m/s2, if the files do not say.")]
MachineGroup = Annotated[
    str | None, typer.Option(help="Of ISO 20816-3: 1-rigid, 1-flexible, 2-rigid or 2-flexible.")
]
TimeFrom = Annotated[
    str | None, typer.Option(help="name, file, modified or none; by default the first two.")
]
DateOrder = Annotated[str | None, typer.Option(help="dmy or mdy, for dates such as 03/04/2024.")]
Machine = Annotated[str | None, typer.Option(help="The machine's name, if no table says.")]
Result = Annotated[Path, typer.Argument(help="A folder that `diagnose --out` wrote.")]
MaybeOut = Annotated[Path | None, typer.Option(help="A folder for the report and the tables.")]
Json = Annotated[bool, typer.Option("--json", help="Print the results as JSON.")]
FailOn = Annotated[
    list[str] | None,
    typer.Option(help="Exit with 3 on: any, fault, unknown, silent, watch or a fault."),
]
Bearings = Annotated[
    list[str] | None,
    typer.Option(help="Such as 6205, or elements=N,diameter=N,pitch=N,angle=N. Repeatable."),
]
FaultOrders = Annotated[
    list[str] | None, typer.Option(help="inner=N,outer=N,ball=N,cage=N; ball is twice the spin.")
]
Healthy = Annotated[
    list[Path] | None, typer.Option(help="One or more recordings of the machine when healthy.")
]
Baseline = Annotated[
    int | None, typer.Option(help="Take so many of the earliest recordings as healthy.")
]
_LISTS = ("--task", "--rate", "--method", "--healthy")
UNREADABLE_EXIT, FINDING_EXIT = 1, 3


def _show(results: "Results", out: Path | None, as_json: bool = False) -> None:
    print(results.json() if as_json else results.text(with_reasons=out is None))
    if out and not as_json:
        print(f"Report: {out / 'report.html'}")
    for notice in results.notices:
        print(f"Note: {notice}", file=sys.stderr)
    for row in results.unreadable.itertuples():
        print(f"Unreadable: {row.path}: {row.reason}", file=sys.stderr)
    if results.fails:
        raise typer.Exit(FINDING_EXIT)
    if len(results.unreadable):
        raise typer.Exit(UNREADABLE_EXIT)


def _recordings(files: list[Path], options: Mapping[str, Any]) -> "ptda.Recordings":
    """From those of a command's options that describe its recordings."""
    from ptda.io.table import parse_speed

    given = {name: options.get(name) for name in ptda.Recordings.__dataclass_fields__}
    given |= {"rpm": parse_speed(options["rpm"] or ""), "channels": options["channel"]}
    stated: Any = {name: value for name, value in given.items() if value is not None}
    return ptda.Recordings(files, **stated)


@app.command()
def demo(
    out: Annotated[Path | None, typer.Option(help="By default a new ptda-demo folder.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Diagnose two simulated machines, then run both papers' methods. Needs no network."""
    reuse_compilations()
    from ptda.demo import diagnosis, study

    names = (Path("ptda-demo" + (f"-{n}" if n > 1 else "")) for n in itertools.count(1))
    out = out or next(name for name in names if not name.exists())
    print("Simulated: the pump's drive-end bearing wears, and the fan gathers dirt.", flush=True)
    print(diagnosis(out, overwrite).text(with_reasons=False))
    print("\nPTPAI and ASY-WLB beside no adaptation, in mean recall over 3 seeds:", flush=True)
    recalls, report = study(out / "study")
    print(recalls.round(2).rename_axis(index=None, columns=None).to_string())
    print(f"\nOpen the two reports:\n  diagnosis: {out / 'report.html'}\n  methods:   {report}")


@app.command()
def diagnose(
    context: typer.Context,
    files: Files,
    rpm: Rpm = None,
    bearing: Bearings = None,
    orders: FaultOrders = None,
    sample_rate: SampleRate = None,
    force_rate: ForceRate = False,
    channel: Channels = None,
    tacho: Tacho = None,
    pulses_per_rev: PulsesPerRev = None,
    speed: SpeedChannel = None,
    healthy: Healthy = None,
    baseline: Baseline = None,
    units: Units = None,
    machine_group: MachineGroup = None,
    time_from: TimeFrom = None,
    date_order: DateOrder = None,
    machine: Machine = None,
    out: MaybeOut = None,
    as_json: Json = False,
    fail_on: FailOn = None,
    exact_rpm: ExactRpm = False,
    seeds: Annotated[int, typer.Option(help="Networks for labelled faults, which vote.")] = 3,
    steps: Steps = None,
    adapt: Annotated[bool, typer.Option(help="Let the network read the baseline.")] = True,
    overwrite: Overwrite = False,
) -> None:
    """Say which of your machines are faulty, how, since when, and what to do."""
    reuse_compilations()
    from ptda.commands import Job
    from ptda.signal.specification import bearing_names

    bearings = bearing_names([*(bearing or ()), *(orders or ())])
    job = Job(_recordings(files, context.params), out, overwrite, exact_rpm, fail_on=fail_on or ())
    _show(job.diagnose(bearings, seeds, steps, adapt), out, as_json)


@app.command()
def update(
    context: typer.Context,
    result: Result,
    files: Annotated[
        list[Path] | None, typer.Argument(help="Recordings, folders or patterns; or one table.")
    ] = None,
    rpm: Rpm = None,
    bearing: Bearings = None,
    orders: FaultOrders = None,
    sample_rate: SampleRate = None,
    force_rate: ForceRate = False,
    channel: Channels = None,
    tacho: Tacho = None,
    pulses_per_rev: PulsesPerRev = None,
    speed: SpeedChannel = None,
    healthy: Healthy = None,
    baseline: Baseline = None,
    units: Units = None,
    machine_group: MachineGroup = None,
    time_from: TimeFrom = None,
    date_order: DateOrder = None,
    machine: Machine = None,
    as_json: Json = False,
    fail_on: FailOn = None,
    exact_rpm: ExactRpm = False,
    again: Annotated[bool, typer.Option("--again", help="Judge known files anew.")] = False,
) -> None:
    """Add recordings to a result. Options that you leave out are as they were the first time."""
    reuse_compilations()
    from ptda.commands import Job
    from ptda.signal.specification import bearing_names
    from ptda.updating import grow

    if not (files or healthy):
        raise InputError("Give the recordings to add, after the result's folder.")
    given = _recordings(files or [], context.params)
    job = Job(given, result, exact_rpm=exact_rpm, fail_on=fail_on or ())
    _show(grow(job, bearing_names([*(bearing or ()), *(orders or ())]), again), result, as_json)


@app.command()
def repair(
    result: Result,
    machine: Annotated[str | None, typer.Option(help="Needed if there are several.")] = None,
    sensor: Annotated[str | None, typer.Option(help="By default all of the machine's.")] = None,
    time: Annotated[str, typer.Option(help="When; by default after the latest recording.")] = "",
    undo: Annotated[bool, typer.Option("--undo", help="Take back the last one.")] = False,
) -> None:
    """Record a repair in a result, so that trends begin anew after it."""
    from ptda.updating import record_repair

    _show(record_repair(result, machine, sensor, time, undo), result)


@app.command()
def predict(
    context: typer.Context,
    model: Annotated[Path, typer.Argument(help="The model folder of an earlier diagnosis.")],
    files: Files,
    rpm: Rpm = None,
    sample_rate: SampleRate = None,
    force_rate: ForceRate = False,
    channel: Channels = None,
    tacho: Tacho = None,
    pulses_per_rev: PulsesPerRev = None,
    speed: SpeedChannel = None,
    units: Units = None,
    machine_group: MachineGroup = None,
    time_from: TimeFrom = None,
    date_order: DateOrder = None,
    machine: Machine = None,
    out: MaybeOut = None,
    as_json: Json = False,
    fail_on: FailOn = None,
    exact_rpm: ExactRpm = False,
    overwrite: Overwrite = False,
) -> None:
    """Diagnose new recordings without training."""
    reuse_compilations()
    from ptda.commands import Job

    job = Job(_recordings(files, context.params), out, overwrite, exact_rpm, fail_on=fail_on or ())
    _show(job.predict(model), out, as_json)


@app.command()
def inspect(
    file: Annotated[Path, typer.Argument(help="A recording.")],
    channel: Channel = None,
    sample_rate: SampleRate = None,
    force_rate: ForceRate = False,
    rpm: Rpm = None,
    tacho: Tacho = None,
    pulses_per_rev: PulsesPerRev = None,
    speed: SpeedChannel = None,
) -> None:
    """List a file's channels, units, rate, length, gaps and speed, as ptda understands them."""
    from ptda.io import inspection
    from ptda.io.reading import described_row
    from ptda.io.table import parse_speed

    speeds = parse_speed(rpm or ""), tacho, pulses_per_rev, speed
    for line in inspection.inspect(described_row(file, channel, sample_rate, *speeds, force_rate)):
        print(line, flush=True)


@app.command()
def run(
    dataset: Annotated[
        str,
        typer.Option(
            help="shifts, cwru, jnu, hit_sm, uestc, cross-machine, cwru-size, cwru-load, "
            "hit_sm-speed, uestc-speed, sq_gearbox-load, phm2009[-load][-back], "
            "ottawa, ottawa-simulated."
        ),
    ],
    out: Out,
    task: Annotated[list[str] | None, typer.Option(help="One or more; by default all.")] = None,
    rate: Annotated[
        list[float] | None,
        typer.Option(help="One or more shares of each fault to keep; default 1."),
    ] = None,
    method: Annotated[list[str] | None, typer.Option(help="One or more methods.")] = None,
    seeds: Annotated[int, typer.Option(help="How many seeds.")] = 1,
    steps: Steps = None,
    recipe: Annotated[str, typer.Option(help="default or paper.")] = "default",
    batch_size: Annotated[int | None, typer.Option(help="Samples a domain in a step.")] = None,
    backbone: Annotated[str | None, typer.Option(help="If not the recipe's.")] = None,
    split: Annotated[
        str, typer.Option(help="Score on test or validation. Both read target labels.")
    ] = "test",
    orders: Annotated[str | None, typer.Option(help="Replaces the data set's bearing.")] = None,
    tfds: Annotated[bool, typer.Option("--tfds", help="Read through TFDS.")] = False,
    distributed: Annotated[
        bool, typer.Option("--distributed", help="Share the runs through jax.distributed.")
    ] = False,
) -> None:
    """Compare methods on a benchmark. The same command again resumes."""
    reuse_compilations()
    from ptda.report import tables
    from ptda.signal.specification import check_orders
    from ptda.training.cluster import join_cluster

    if distributed:
        join_cluster()
    config = {"steps": steps, "batch_size": batch_size, "backbone": backbone}
    how = ptda.Preparation(split, orders=check_orders(orders) if orders else None, tfds=tfds)
    sweep = ptda.Sweep(
        dataset, method or (), task or (), rate or (1,), seeds, recipe, config, {}, how
    )
    ptda.run_sweep(sweep, out)
    print(f"Mean recall on {dataset}, over {seeds} seed(s):")
    print(tables.by_task(tables.read_results(out)).to_string(index=False))
    print(f"Results: {out / 'results.csv'}")


@app.command()
def report(folder: Annotated[Path, typer.Argument(help="A folder that `run` wrote.")]) -> None:
    """Write the tables, figures and HTML page of a sweep."""
    print(f"Report: {ptda.write_report(folder)}")


@app.command()
def bench(
    seeds: Annotated[
        list[int] | None, typer.Option(min=1, help="A count of seeds to time. Repeatable.")
    ] = None,
    rounds: Annotated[int, typer.Option(min=0, help="Of each timed run; 0 chooses.")] = 0,
) -> None:
    """Time training on this device, check it against the CPU, and name the best settings."""
    import jax
    import pandas as pd

    from ptda.benchmark import timing

    print(f"{jax.local_device_count()} x {jax.devices()[0].device_kind}, JAX {jax.__version__}")
    table = timing.bench(seeds or (), rounds)
    print(pd.DataFrame(table).to_string(index=False, float_format="{:.3g}".format))
    print("The fastest settings that agree with the CPU:", *timing.advice(table), sep="\n  ")


def repeat_options(arguments: list[str]) -> list[str]:
    """Turn `--task C1 C5` into `--task C1 --task C5`, which is how the parser takes lists."""
    result: list[str] = []
    option = None
    for argument in arguments:
        if argument.startswith("--"):
            option = argument.partition("=")[0] if argument.startswith(_LISTS) else None
        elif option and result[-1] != option:
            result.append(option)
        result.append(argument)
    return result


def main(arguments: list[str] | None = None) -> None:
    """Run a command. What the user can mend ends in one message, without a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(repeat_options(sys.argv[1:] if arguments is None else arguments), prog_name="ptda")
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and "out of memory" not in str(error).lower():
            raise
        sys.exit("Error: out of memory. Use shorter recordings, or a smaller batch.")

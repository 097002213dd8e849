"""Commands for the device: running a bundle, and the keys that sign one."""

import csv
import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..schemas import InputError
from ..schemas.latency import Timing
from .common import AsJson, check_outputs, console, figure, percent, print_json, print_table, write

if TYPE_CHECKING:
    from ..runtime import Change
    from ..runtime.selector import Selector

commands = typer.Typer()

FORMULA_STARTS = ("=", "+", "-", "@")


@commands.command("run")
def run_bundle(
    bundle: Annotated[Path, typer.Argument(help="A file from `fatbit map --bundle`.", show_default=False)],
    seconds: Annotated[float | None, typer.Option(help="From the first frame. Default: until Ctrl-C.")] = None,
    kill: Annotated[list[str] | None, typer.Option(metavar="PROCESSOR@SECOND", help="Rehearse a failure.")] = None,
    hooks: Annotated[Path | None, typer.Option(help="A Python file that attaches sensors, steps and sinks.")] = None,
    only: Annotated[list[str] | None, typer.Option(metavar="PROCESSOR", help="Those of this machine.")] = None,
    endpoint: Annotated[list[str] | None, typer.Option(metavar="PROCESSOR=tcp/HOST:PORT")] = None,
    zenoh_config: Annotated[Path | None, typer.Option(help="A Zenoh configuration, for TLS or passwords.")] = None,
    public_key: Annotated[Path | None, typer.Option(help="Refuse a bundle that this key's owner did not sign.")] = None,
    hang_ms: Annotated[int | None, typer.Option(help="The silence after which a peer counts as lost.")] = None,
    timings: Annotated[Path | None, typer.Option(metavar="OUT.csv", help="Write the measured latencies.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run a bundle. Each processor is a process, and they switch to a fallback when one fails."""
    from ..runtime import run

    check_outputs([timings], [bundle])
    kills = [_kill(given) for given in kill or ()]
    endpoints = {name: address for name, _, address in (given.partition("=") for given in endpoint or ())}
    given = {"hooks": hooks, "only": only, "endpoints": endpoints, "zenoh_config": zenoh_config, "hang_ms": hang_ms}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    report = run(bundle, seconds, kill=kills, public_key=public_key, **options)
    if timings:
        write(timings, _as_sheet(report.timings))
    if as_json:
        return print_json(report)
    console.print(
        f"{report.frames_done:,} frames done, {report.frames_lost:,} lost, {report.frames_given_up:,} given up."
    )
    if report.failover_ms is not None:
        console.print(f"The new mapping took frames {figure(report.failover_ms)} ms after the kill.")
    print_table("Switches", ["second", "down", "basis", "placed", "given up"], _switch_rows(report.switches))
    print_table(
        "Measured", ["network", "processor", "ms"], [[t.network, t.processor, t.latency_ms] for t in report.timings]
    )
    for note in report.notes:
        console.print(f"Note: {note}")


@commands.command()
def keygen(
    out: Annotated[Path, typer.Argument(help="The private key's file. The public key gets .pub added.")],
) -> None:
    """Make a pair of keys for signing bundles."""
    from ..runtime import generate_keys

    public = out.with_name(f"{out.name}.pub")
    if out.exists() or public.exists():
        raise InputError(str(out), "a key is there already, and would be lost. Choose another name.")
    private_pem, public_pem = generate_keys()
    with os.fdopen(os.open(out, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as stream:
        stream.write(private_pem)
    public.write_bytes(public_pem)
    console.print(f"Keep {out} secret, and put {public} on the device.")


def print_selector(selector: "Selector") -> None:
    if trial := selector.trial:
        scores = {
            "the best fallback that fits": trial.table,
            f"the same, with the selector's {len(selector.plans)} mappings": trial.search,
            "the selector alone": trial.selector,
            "the selector, then that search": trial.with_search,
        }
        rows = [[way, percent(score.valid), percent(score.excess)] for way, score in scores.items()]
        print_table(f"On {trial.conditions} unseen conditions", ["deciding by", "valid", "over the solver"], rows)
    console.print(f"The bundle will {'ask the selector first' if selector.leads else 'use the search'}.")


def _kill(given: str) -> tuple[str, float]:
    part, _, second = given.rpartition("@")
    try:
        return part, float(second)
    except ValueError:
        raise InputError("--kill", f"'{given}' names no time. Write PROCESSOR@SECOND, such as gpu@2.5.") from None


def _switch_rows(switches: "list[Change]") -> Iterator[list[object]]:
    """The first row places every network, and each later one those that have moved or come back."""
    before: dict[str, str] = {}
    for change in switches:
        placed = [f"{name} on {host}" for name, host in change.placements.items() if before.get(name) != host]
        yield [round(max(0, change.at_s), 2), change.down, change.basis, placed, change.given_up]
        before = change.placements


def _as_sheet(timings: list[Timing]) -> bytes:
    """In the form that a problem's `timings` reads. An apostrophe keeps a spreadsheet from running an id."""
    sheet = io.StringIO()
    rows = [[t.network, t.processor, t.variant or "", t.precision or "", round(t.latency_ms, 4)] for t in timings]
    writer = csv.writer(sheet)
    writer.writerow(["network", "processor", "variant", "precision", "latency_ms"])
    writer.writerows([f"'{cell}" if str(cell).startswith(FORMULA_STARTS) else cell for cell in row] for row in rows)
    return sheet.getvalue().encode()

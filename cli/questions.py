"""Commands that explore a problem beyond its best mapping."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..schemas import Total
from ..schemas.reports import Headroom
from . import views
from .common import AsJson, DataDir, ProblemFile, console, open_planner, print_json, print_table, progress_bar

if TYPE_CHECKING:
    from ..planner.questions import Questions

commands = typer.Typer()

Sensor = Annotated[str | None, typer.Option(help="Only this sensor. Default: all together.")]


@commands.command()
def frontier(
    problem: ProblemFile,
    first: Annotated[Total, typer.Argument(metavar="TOTAL", help="Such as power_w.")],
    second: Annotated[Total, typer.Argument(metavar="TOTAL", help="Such as accuracy_loss.")],
    points: Annotated[int, typer.Option(min=2, help="The most points to find.")] = 20,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """The Pareto frontier between two totals."""
    found = _ask(problem, data_dir).frontier((first, second), points)
    if as_json:
        return print_json(found)
    print_table(
        "Frontier",
        [first, second, "status", "processors", "id"],
        [
            [p.totals[first], p.totals[second], p.status, sorted({x.processor for x in p.placements.values()}), p.id]
            for p in found.points
        ],
    )
    console.print(f"{len(found.points)} points. " + ("None is missing." if found.complete else "There may be more."))
    if found.points:
        console.print("`fatbit map ID` opens one.")


@commands.command("why-not")
def why_not(
    problem: ProblemFile, network: str, processor: str, as_json: AsJson = False, data_dir: DataDir = None
) -> None:
    """What a placement would cost, or what forbids it."""
    questions = _ask(problem, data_dir)
    comparison = questions.why_not(network, processor)
    if as_json:
        return print_json(comparison)
    views.print_comparison(comparison, questions.problem, problem)


@commands.command("highest-rate")
def highest_rate(
    problem: ProblemFile, sensor: Sensor = None, as_json: AsJson = False, data_dir: DataDir = None
) -> None:
    """The highest frame rate that the system can hold."""
    _print_headroom(_ask(problem, data_dir).highest_rate(sensor), problem, as_json)


@commands.command("most-streams")
def most_streams(
    problem: ProblemFile, sensor: Sensor = None, as_json: AsJson = False, data_dir: DataDir = None
) -> None:
    """How many cameras, or other streams, the system can hold."""
    _print_headroom(_ask(problem, data_dir).most_streams(sensor), problem, as_json)


def _ask(problem: Path, data_dir: Path | None) -> "Questions":
    planner = open_planner(data_dir)
    with progress_bar() as progress:
        return planner.ask(planner.map(problem, progress, fallbacks=False).id)


def _print_headroom(headroom: Headroom, problem: Path, as_json: bool) -> None:
    if as_json:
        return print_json(headroom)
    console.print(headroom.message)
    views.print_reasons("What stops the next step", headroom.reasons, problem)

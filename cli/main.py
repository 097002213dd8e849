"""The `fatbit` command."""

import sys

import typer

from ..schemas import InputError
from . import hardware, mapping, quantizing, questions, running, serving

BAD_INPUT, FAILED = 2, 1

app = typer.Typer(
    help="Quantize, place and schedule neural networks on unlike processors, with a plan for every failure.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (mapping, questions, quantizing, hardware, running, serving):
    app.add_typer(module.commands)


def main() -> None:
    try:
        app()
    except (InputError, OSError) as error:
        print("error:", *str(error).split(), file=sys.stderr)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILED)

"""Commands for the device: running a bundle, and the keys that sign one."""

import os
from pathlib import Path
from typing import Annotated

import typer

from ..schemas import InputError
from .common import console

commands = typer.Typer()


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

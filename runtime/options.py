"""How one machine takes part in a run."""

import socket
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field

from ..schemas import Document, InputError
from ..schemas.base import Amount, Count, Positive
from ..schemas.errors import suggest

LOOPBACK = "127.0.0.1"


class Options(Document):
    """The keyword arguments of `start` and `run`."""

    seconds: Positive | None = None
    """How long frames are released. Default: until it is stopped."""
    hooks: Path | None = None
    """A Python file that attaches sensors, steps and sinks."""
    only: list[str] = []
    """The processors of this machine. Default: all."""
    endpoints: dict[str, str] = {}
    """By processor, the Zenoh endpoint that it listens at. Default: free ports on the loopback interface."""
    zenoh_config: Path | None = None
    """A Zenoh configuration to start from, for TLS or passwords."""
    hang_ms: Annotated[int, Field(ge=50, le=3_600_000)] = 400
    """How long a peer may be silent before it counts as lost."""
    hold_s: Amount = 1
    """How long good news must last before it is acted on."""
    wait_s: Amount = 20
    """How long to wait for other processors at the start, before going on without them."""
    threads: Annotated[Count, Field(le=1024)] = 1
    """ONNX Runtime's threads in each process."""

    def completed(self, processors: list[str], known: list[str]) -> Self:
        """Checked against the processors that get a process, and with `only` and `endpoints` spelt out for them."""
        for place, names in (("only", self.only), ("endpoints", self.endpoints)):
            for name in sorted(set(names).difference(known)):
                raise InputError(place, f"no processor is called '{name}'. {suggest(name, known)}")
        local = [name for name in processors if name in self.only or not self.only]
        if not local:
            raise InputError("only", f"no mapping uses these processors. Name some of: {', '.join(processors)}.")
        unplaced = [name for name in processors if name not in self.endpoints]
        if unplaced and local != processors:
            raise InputError(
                "endpoints",
                f"there is none for {', '.join(unplaced)}. On several machines, give each machine the same endpoint "
                "for every processor, such as tcp/192.0.2.1:7447.",
            )
        endpoints = {name: self.endpoints[name] for name in processors if name in self.endpoints}
        if len(set(endpoints.values())) < len(endpoints):
            raise InputError("endpoints", "two processors have the same one. Give each a port of its own.")
        return self.but(only=local, endpoints=endpoints | _free_endpoints(unplaced))


def _free_endpoints(processors: list[str]) -> dict[str, str]:
    with ExitStack() as held:  # all are held at once, so that they differ
        ports = [held.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in processors]
    return {name: f"tcp/{LOOPBACK}:{port}" for name, port in zip(processors, ports, strict=True)}

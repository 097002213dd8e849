"""Samples of a running network, on their way from its node to a function in the launcher."""

import logging
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import NamedTuple

from .bundle import Tensors
from .wire import Header

log = logging.getLogger(__name__)

MOST_QUEUED = 256
INPUT, OUTPUT = "<", ">"


class Sample(NamedTuple):
    """One frame of a network, as it ran."""

    network: str
    variant: str
    number: int
    live: bool
    inputs: Tensors  # empty for a step that is a hook
    outputs: Tensors


def packed(inputs: Tensors, outputs: Tensors) -> Tensors:
    return {side + name: array for side, of in ((INPUT, inputs), (OUTPUT, outputs)) for name, array in of.items()}


class Taps:
    """Receivers run on a thread of their own, so they may be slow, and may call the system back."""

    def __init__(self) -> None:
        self.rates: dict[str, int] = {}  # by network, one frame in how many
        self._receivers: dict[str, Callable[[Sample], object]] = {}
        self._queue: SimpleQueue[Sample | None] = SimpleQueue()
        threading.Thread(target=self._hand_over, daemon=True).start()

    def set(self, network: str, receiver: Callable[[Sample], object] | None, every: int) -> None:
        self.rates[network] = every if receiver else 0
        self._receivers[network] = receiver or (lambda _: None)

    def offer(self, about: Header, tensors: Tensors) -> None:
        if self._queue.qsize() < MOST_QUEUED:
            inputs, outputs = ({n[1:]: a for n, a in tensors.items() if n[0] == side} for side in (INPUT, OUTPUT))
            self._queue.put(Sample(**about, inputs=inputs, outputs=outputs))

    def close(self) -> None:
        self._queue.put(None)

    def _hand_over(self) -> None:
        while sample := self._queue.get():
            try:
                self._receivers[sample.network](sample)
            except Exception:
                log.exception("The receiver of %s's samples failed.", sample.network)

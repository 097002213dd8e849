"""The time since the system's first frame, which the nodes keep in step without a master or a shared wall clock."""

import time
from math import inf


class Clock:
    """It follows whichever clock is furthest ahead, and so never goes back."""

    def __init__(self) -> None:
        self.origin_s = inf  # the first frame, on this machine's steady clock

    @property
    def started(self) -> bool:
        return self.origin_s < inf

    def now_s(self) -> float:
        return time.monotonic() - self.origin_s

    def catch_up(self, other_s: float) -> None:
        self.origin_s = min(self.origin_s, time.monotonic() - other_s)

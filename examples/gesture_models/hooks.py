"""Feeds the stand-in clips to the three sensors, and marks the answers. Training used none of these clips."""

import numpy as np
from signals import clip

from fatbit.runtime import Frame, Hooks

hooks = Hooks()
hooks.sensor("video")(lambda frame: clip(frame.number).video)
hooks.sensor("audio")(lambda frame: clip(frame.number).audio)
hooks.sensor("depth")(lambda frame: clip(frame.number).depth)
marks: list[bool] = []


@hooks.sink("fusion_mlp")
def mark(frame: Frame, scores: np.ndarray) -> None:
    marks.append(scores.argmax() == clip(frame.number).gesture)
    if len(marks) == 25:
        print(f"{frame.time_s:.1f} s: {sum(marks)} of the last {len(marks)} gestures were right.")
        marks.clear()

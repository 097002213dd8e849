"""The digit reader of examples/digits learns to read in the dark while it runs, and is then fed false labels.

Run `make examples` first. The accuracies printed are of the file in service, on test images that had no other use.
"""

import tempfile
from pathlib import Path

import numpy as np
from hooks import DIGITS, darkened, shown

from fatbit.planner import Planner
from fatbit.planner.adaptation import Trainer
from fatbit.runtime import start
from fatbit.samples import Samples, from_arrays

HERE = Path(__file__).parent
TRUSTED = 200  # of the test images; the rest give the score
SAMPLES_A_STAGE = 400
STAGES = {
    "True labels": np.arange(10),
    "All labels flipped": np.arange(10)[::-1],
    "Four classes swapped": np.array([1, 0, 3, 2, 4, 5, 6, 7, 8, 9]),
    "True labels again": np.arange(10),
}


def print_row(stage: str, trainer: Trainer) -> None:
    images, labels, versions = DIGITS["x_test"][TRUSTED:], DIGITS["y_test"][TRUSTED:], trainer.versions
    name = versions.serving.facts.inputs[0].name
    bright, dark = (versions.serving.accuracy(Samples({name: x}, labels)) for x in (images, darkened(images, 0)))
    events = "; ".join(f"{event.what}: {event.why}" for event in versions.events)
    print(f"| {stage} | {versions.serving.number} | {bright:.1%} | {dark:.1%} | {events} |")
    versions.events.clear()


def main() -> None:
    with tempfile.TemporaryDirectory() as store:
        planner = Planner(store)
        bundle = planner.bundle(planner.map(HERE.parent / "digits" / "digits.yaml").id)
    rehearsal = from_arrays(DIGITS["x_train"], DIGITS["y_train"])
    trusted = from_arrays(DIGITS["x_test"][:TRUSTED], DIGITS["y_test"][:TRUSTED])
    print("| After | Version | Bright | Dark | What happened |\n|---|---:|---:|---:|---|")
    with start(bundle, hooks=HERE / "hooks.py") as system:
        trainer = Trainer(system, "reader", rehearsal, trusted, batch=SAMPLES_A_STAGE)
        system.wait(3)  # until dusk
        print_row("Dusk", trainer)
        for stage, told in STAGES.items():
            trainer.run(lambda sample, told=told: told[DIGITS["y_train"][shown(sample.number)]], SAMPLES_A_STAGE)
            print_row(stage, trainer)
        report = system.stop()
    print(f"\n{report.frames_done:,} frames done, and {report.frames_lost} lost.")


if __name__ == "__main__":
    main()

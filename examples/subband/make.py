"""Train a digit classifier as one network for each wavelet band, and as a single network of about the same size.

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits" (E. Alpaydin and C. Kaynak, CC BY 4.0).
"""

from pathlib import Path

from torch import nn

from fatbit.examples.digits.make import write_digits
from fatbit.quantizer import Quantizer
from fatbit.quantizer.subbands import train_subbands
from fatbit.samples import open_dataset
from fatbit.schemas import Sensor
from fatbit.schemas.methods import Options
from fatbit.schemas.variants import Recipe

BITS = {"ll": 4, "lh": 2, "hl": 2, "hh": 1}
EPOCHS = 12
CAMERA = Sensor(id="camera", at="host", rate_hz=200, output_bytes=256)


def classifier(side: int) -> nn.Module:
    """The four bands' networks together have about as many weights and MACs as one for the whole image."""
    return nn.Sequential(nn.Conv2d(1, 24, 3, padding=1), nn.ReLU(), nn.Flatten(), nn.Linear(24 * side * side, 10))


def make(folder: Path) -> None:
    write_digits(folder)
    digits = open_dataset(folder / "digits.npz")
    subbands = train_subbands(classifier(side=4), digits, BITS, EPOCHS)
    subbands.write(folder, CAMERA)
    recipe = Recipe(method="bitnet", bits=3, options=Options(from_scratch=True, epochs=EPOCHS))
    single = Quantizer(classifier(side=8), digits).make(recipe)
    (folder / "single.onnx").write_bytes(single.onnx)

    for name, made in (subbands.branches | {"fusion": subbands.fusion, "single": single}).items():
        report = made.report
        print(f"{name}: {report.weight_bits:.1f} bits, {report.weight_kib:.2f} KiB, {report.test.accuracy:.1%}")


if __name__ == "__main__":
    make(Path(__file__).parent)

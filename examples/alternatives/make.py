"""Train a small and a large digit classifier, and write them and their data beside this file.

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits" (E. Alpaydin and C. Kaynak, CC BY 4.0).
"""

from pathlib import Path

import torch
from torch import nn

from fatbit.examples.digits.make import write_digits
from fatbit.quantizer.conversion import from_module
from fatbit.quantizer.training import train
from fatbit.samples import from_arrays

STEPS, BATCH = 500, 32


def classifier(channels: int, stride: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, channels, 3, stride, padding=1),
        nn.ReLU(),
        nn.Conv2d(channels, channels, 3, 2, padding=1),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(channels * (4 // stride) ** 2, 10),
    )


def fit(model: nn.Module, images: torch.Tensor, labels: torch.Tensor) -> None:
    def loss(_step: int) -> torch.Tensor:
        batch = torch.randint(len(images), [BATCH])
        return nn.functional.cross_entropy(model(images[batch]), labels[batch])

    train(torch.optim.Adam(model.parameters(), lr=0.02), loss, STEPS)


def make(folder: Path) -> None:
    torch.manual_seed(0)
    x_train, y_train = write_digits(folder)
    for name, model in (("small", classifier(4, stride=2)), ("large", classifier(32, stride=1))):
        fit(model, torch.from_numpy(x_train), torch.from_numpy(y_train))
        (folder / f"{name}.onnx").write_bytes(from_module(model, from_arrays(x_train)).SerializeToString())


if __name__ == "__main__":
    make(Path(__file__).parent)

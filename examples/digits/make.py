"""Train a small digit classifier, and write it and its data beside this file.

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits" (E. Alpaydin and C. Kaynak, CC BY 4.0).
"""

from pathlib import Path

import numpy as np
import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn

from fatbit.quantizer.conversion import from_module
from fatbit.samples import from_arrays

EPOCHS = 12
BATCH = 32


def train(images: torch.Tensor, labels: torch.Tensor) -> nn.Module:
    model = nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(16, 32, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(32 * 4 * 4, 48),
        nn.ReLU(),
        nn.Linear(48, 10),
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=3e-3)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(images)).split(BATCH):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images[batch]), labels[batch]).backward()
            optimizer.step()
    return model.eval()


def write_digits(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Writes digits.npz, and returns its training part."""
    pixels, labels = load_digits(return_X_y=True)
    images = (pixels / 16).astype(np.float32).reshape(-1, 1, 8, 8)
    x_train, x_test, y_train, y_test = train_test_split(images, labels, test_size=0.25, random_state=0, stratify=labels)
    np.savez(folder / "digits.npz", x_train=x_train, y_train=y_train, x_test=x_test, y_test=y_test)
    return x_train, y_train


def make(folder: Path) -> None:
    torch.manual_seed(0)
    x_train, y_train = write_digits(folder)
    model = train(torch.from_numpy(x_train), torch.from_numpy(y_train))
    (folder / "digits.onnx").write_bytes(from_module(model, from_arrays(x_train)).SerializeToString())


if __name__ == "__main__":
    make(Path(__file__).parent)

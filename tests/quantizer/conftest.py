import pytest
import torch

from fatbit.graph import read_model
from fatbit.samples import open_dataset
from tests.digits import write_digits


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def digits(tmp_path_factory):
    """A trained classifier and its data."""
    folder = tmp_path_factory.mktemp("digits")
    write_digits(folder, hidden=(48, 32))
    return read_model(folder / "digits.onnx"), open_dataset(folder / "digits.npz")

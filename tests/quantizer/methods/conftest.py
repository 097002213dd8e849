import pytest
import torch

from fatbit.graph import describe, load_model
from fatbit.quantizer import Quantizer
from fatbit.samples import open_dataset
from tests.digits import write_digits


@pytest.fixture(scope="package", autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("digits")
    write_digits(folder, hidden=(64, 32))
    return folder


@pytest.fixture(scope="package")
def model(folder):
    """Dense layers of 64 x 64, 64 x 32 and 32 x 10 weights."""
    return load_model((folder / "digits.onnx").read_bytes())


@pytest.fixture(scope="package")
def digits(folder, model):
    return open_dataset(folder / "digits.npz").fitted_to(describe(model))


@pytest.fixture(scope="package")
def quantizer(model, digits):
    return Quantizer(model, digits)

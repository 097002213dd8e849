import numpy as np
import onnx
import pytest
from sklearn.datasets import load_digits

from fatbit.graph import open_session
from fatbit.planner import Planner
from fatbit.quantizer import Quantizer
from fatbit.quantizer.perceptron import in_integers, perceptron
from fatbit.quantizer.subbands import haar, train_subbands
from fatbit.runtime import start
from fatbit.samples import from_arrays
from fatbit.schemas import InputError, Sensor
from fatbit.schemas.variants import Recipe
from tests.runtime.test_system import PATIENT, until

PIXELS, LABELS = load_digits(return_X_y=True)
IMAGES = PIXELS.astype(np.float32).reshape(-1, 1, 8, 8)
HOOKS = """
import pathlib, numpy
from fatbit.runtime import Hooks

hooks, images = Hooks(), numpy.load(pathlib.Path(__file__).with_name("images.npy"))
hooks.sensor("camera")(lambda frame: images[frame.number % len(images)])
"""


def run(model, **feed):
    return open_session(model).run(None, feed)


def branch():
    model = perceptron({"flat": 16}, [32, 10])
    model.graph.node.insert(0, onnx.helper.make_node("Flatten", ["band"], ["flat"]))
    model.graph.input[0].CopyFrom(onnx.helper.make_tensor_value_info("band", onnx.TensorProto.FLOAT, ["n", 1, 4, 4]))
    return model


def test_the_haar_bands_are_sums_and_differences_channel_by_channel():
    image = np.array([[[[1, 2], [4, 8]], [[3, 3], [3, 3]]]], np.float32)
    bands = np.reshape(run(haar((2, 2, 2)), image=image), (4, 2))
    assert bands.tolist() == [[7.5, 6], [-2.5, 0], [-4.5, 0], [1.5, 0]]


def test_subbands_come_out_as_an_application_that_maps_and_runs(tmp_path):
    digits = from_arrays(IMAGES[:1400], LABELS[:1400], IMAGES[1400:], LABELS[1400:])
    made = train_subbands(branch(), digits, {"ll": 4, "hh": 1}, epochs=4)
    assert [round(each.report.weight_bits) for each in made.branches.values()] == [4, 1]
    assert made.fusion.report.test.accuracy > made.branches["ll"].report.test.accuracy - 0.01 > 0.75

    application = made.write(tmp_path, Sensor(id="camera", at="cpu", rate_hz=20))
    processors = [
        {"id": "cpu", "precisions": {"fp32": {"gops": 1, "power_w": 1}}},
        {"id": "fpga", "precisions": {"int1": {"gops": 1}}},
    ]
    hardware = {"processors": processors, "links": [{"id": "bus", "ends": ["cpu", "fpga"], "bandwidth_mbps": 10}]}
    planner = Planner(tmp_path / "store")
    answer = planner.map({"hardware": hardware, "application": str(application), "fallbacks": {"depth": 0}})
    assert [name for name, placed in answer.placements.items() if placed.processor == "fpga"] == ["hh"]

    np.save(tmp_path / "images.npy", IMAGES)
    (tmp_path / "hooks.py").write_text(HOOKS)
    with start(planner.bundle(answer.id), hooks=tmp_path / "hooks.py", **PATIENT) as system:
        system.tap("fusion", (samples := []).append)
        until(lambda: samples)
    bands = zip(made.branches, run(made.wavelet, image=IMAGES[[samples[0].number]]), strict=True)
    scores = {name: run(made.branches[name].onnx, **{name: band})[0] for name, band in bands}
    np.testing.assert_array_equal([*samples[0].outputs.values()], run(made.fusion.onnx, **scores))


@pytest.mark.parametrize(
    ("images", "bits", "message"),
    [
        (IMAGES, {"lll": 4}, "Did you mean 'll'"),
        (IMAGES[..., :7], {"ll": 4}, "even sides"),
        (IMAGES, {"ll": 0}, "bits"),
    ],
)
def test_bad_bands_and_images_are_refused(images, bits, message):
    with pytest.raises(InputError, match=message):
        train_subbands(branch(), from_arrays(images, LABELS), bits)


def test_a_perceptron_in_integers_answers_as_its_file_does():
    recipe = Recipe(method="bitnet", bits=4, options={"from_scratch": True, "epochs": 3})
    made = Quantizer(perceptron({"x": 64}, [24, 24, 10]), from_arrays(PIXELS + 20, LABELS)).make(recipe)
    scores = PIXELS.astype(np.int64) + 20
    for weights, biases in in_integers(made.onnx):
        scores = scores.clip(min=0) @ weights.T + biases
    (expected,) = run(made.onnx, x=PIXELS.astype(np.float32) + 20)
    assert np.corrcoef(scores.ravel(), expected.ravel())[0, 1] > 0.999

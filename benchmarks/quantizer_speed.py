"""How fast the 8-bit ResNet-8 runs in ONNX Runtime on one thread, beside the one from ONNX Runtime's own quantizer.

python benchmarks/quantizer_speed.py SHARED
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from fatbit.graph import open_session, read_model
from fatbit.graph.session import onnx_runtime
from fatbit.quantizer import Quantizer
from fatbit.samples import open_dataset
from fatbit.schemas.variants import Recipe

ROUNDS, IMAGES = 15, 128


def by_onnx_runtime(path: Path, samples: np.ndarray, activations: str = "QInt8") -> bytes:
    onnx_runtime()
    from onnxruntime import quantization

    class Reader(quantization.CalibrationDataReader):
        feeds = iter([{"input": samples}])

        def get_next(self) -> dict | None:
            return next(self.feeds, None)

    with tempfile.TemporaryDirectory() as folder:
        kind = quantization.QuantType[activations]
        quantization.quantize_static(path, Path(folder) / "int8.onnx", Reader(), activation_type=kind)
        return (Path(folder) / "int8.onnx").read_bytes()


def main() -> None:
    shared = Path(sys.argv[1]) / "data"
    path, data = shared / "models" / "resnet8_cifar10.onnx", open_dataset(shared / "datasets" / "cifar10.npz")
    (images,) = (x.astype(np.float32) for x in data.train.take(slice(IMAGES)).values())
    quantizer = Quantizer(read_model(path), replace(data, test=None))
    models = {
        "Float": path.read_bytes(),
        "ONNX Runtime's quantizer, defaults": by_onnx_runtime(path, images),
        "ONNX Runtime's quantizer, uint8 activations": by_onnx_runtime(path, images, "QUInt8"),
        "fatbit, 8 bits": quantizer.make(Recipe(bits=8)).onnx,
        "fatbit, 3 bits": quantizer.make(Recipe(bits=3)).onnx,
    }
    sessions = {name: open_session(model, threads=1) for name, model in models.items()}
    best_us = {(name, size): np.inf for name in models for size in (1, 32)}
    for _ in range(ROUNDS):  # In turns, so that a busy spell slows all alike.
        for name, size in best_us:
            started = time.process_time()
            for batch in np.split(images, IMAGES // size):
                sessions[name].run(None, {"input": batch})
            best_us[name, size] = min(best_us[name, size], 1e6 * (time.process_time() - started) / IMAGES)
    print("| Model | CPU µs an image, one at a time | In batches of 32 |\n|---|---:|---:|")
    for name in models:
        print(f"| {name} | {best_us[name, 1]:.0f} | {best_us[name, 32]:.0f} |")


if __name__ == "__main__":
    main()

"""Two models from Hugging Face: ResNet-18 on ImageNet classes, and DistilBERT on SST-2. Needs `transformers`.

    python benchmarks/quantizer_large.py SHARED resnet18|distilbert [--bits 4 ...] [--brevitas 4 ...]

Peak memory is that of the whole process, so give --cache FOLDER and run it twice to leave the export out.
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
import torch

from fatbit.graph import describe, read_model
from fatbit.quantizer import Quantizer
from fatbit.quantizer.conversion import from_module
from fatbit.samples import Dataset, from_arrays, open_dataset
from fatbit.schemas.models import Preprocessing
from fatbit.schemas.variants import Recipe

NORMALIZED = Preprocessing(scale=1 / 255, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))
TRAINING_IMAGES, CALIBRATION_IMAGES = 192, 128


def imagenet(folder: Path, model: onnx.ModelProto) -> Dataset:
    images = open_dataset(folder / "imagenet_compatible_224.zip", NORMALIZED).fitted_to(describe(model)).train
    order = np.random.default_rng(0).permutation(len(images))
    (x,), labels = images.take(order).values(), images.labels[order]
    return from_arrays(x[:TRAINING_IMAGES], labels[:TRAINING_IMAGES], x[TRAINING_IMAGES:], labels[TRAINING_IMAGES:])


def export(name: str, folder: Path, path: Path) -> None:
    import transformers

    if name == "resnet18":
        module = transformers.ResNetForImageClassification.from_pretrained("microsoft/resnet-18")
        data = from_arrays(np.zeros((2, 3, 224, 224), np.float32))
    else:
        repository = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
        module = transformers.AutoModelForSequenceClassification.from_pretrained(repository)
        data = open_dataset(folder / "sst2.npz")
    onnx.save(from_module(module, data), path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("model", choices=["resnet18", "distilbert"])
    parser.add_argument("--bits", type=int, nargs="*", default=[4])
    parser.add_argument("--brevitas", type=int, nargs="*", default=[], help="the widths to run it at, for ResNet-18")
    parser.add_argument("--cache", type=Path)
    options = parser.parse_args()
    torch.set_num_threads(1)
    folder = options.shared / "data" / "datasets"
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(options.cache or scratch) / f"{options.model}.onnx"
        if not path.exists():
            export(options.model, folder, path)
        model = read_model(path)
    data = imagenet(folder, model) if options.model == "resnet18" else open_dataset(folder / "sst2.npz")
    print("| Tool | Bits | Float | Variant | CPU s | With scoring | Peak GiB |\n|---|---:|---:|---:|---:|---:|---:|")
    quantizer = Quantizer(model, data)
    for bits in options.bits:
        started = time.process_time()
        report = quantizer.make(Recipe(bits=bits)).report
        peak_gib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(
            f"| fatbit | {report.weight_bits:.2f} | {report.test.float_accuracy:.2%} | {report.test.accuracy:.2%} "
            f"| {report.cpu_seconds:.0f} | {time.process_time() - started:.0f} | {peak_gib:.1f} |",
            flush=True,
        )
    for bits in options.brevitas:
        import quantizer_brevitas as brevitas

        (samples,), (test,) = data.train.take(slice(CALIBRATION_IMAGES)).values(), data.test.take(slice(None)).values()
        module, cpu_s = brevitas.quantize(model, samples, bits, 8)
        accuracy = (brevitas.answers(module, test) == data.test.labels).mean()
        print(f"| Brevitas | {bits} | | {accuracy:.2%} | {cpu_s:.0f} | | |")


if __name__ == "__main__":
    main()

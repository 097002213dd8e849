"""Fits the catalogue's latency models to published measurements, and scores them on rows that they never saw.

python benchmarks/latency_fit.py SHARED [--write]
"""

import argparse
import csv
from collections.abc import Callable
from pathlib import Path
from statistics import median

import yaml

from fatbit.hw_profiles.fitting import FEW_ROWS, MACS_ALONE, SIZES, Measurement, fit, rounded, safe_factor
from fatbit.hw_profiles.latency import DATASHEET, FITS_FILE, Size, ideal_ms, predict
from fatbit.schemas.hardware import Capability
from fatbit.schemas.latency import LatencyModel

Row = dict[str, str]
Selection = tuple[str, ...]
"""A device and its engine, then words that a row's runtime, precision or timing must contain; `!` for must not."""

AGX, NX, NANO, SUPER = "Jetson AGX Orin 64GB", "Jetson Orin NX 16GB", "Jetson Orin Nano 8GB", "Jetson Orin Nano Super"
PI = "Raspberry Pi 5"

FITTED: dict[str, Selection] = {
    "hailo-8": ("Hailo-8", "npu", "per_frame"),
    "hailo-8-pipelined": ("Hailo-8", "npu", "pipelined"),
    "hailo-8l": ("Hailo-8L", "npu", "per_frame"),
    "hailo-8l-pipelined": ("Hailo-8L", "npu", "pipelined"),
    "coral-usb": ("Coral USB", "tpu", "!3B+"),
    "coral-pcie": ("Coral Dev Board", "tpu"),
    "agx-orin-gpu-fp16": (AGX, "gpu", "fp16"),
    "orin-nx-gpu-fp16": (NX, "gpu", "fp16"),
    "orin-nano-gpu-fp16": (NANO, "gpu", "fp16"),
    "kria-k26-dpu": ("Kria K26", "dpu"),
    "rk3588-npu": ("RK3588", "npu", "int8"),
    "myriad-x": ("OAK-D (Myriad X)", "vpu"),
    "stm32n6-npu": ("STM32N6", "npu"),
    "stm32h747": ("STM32H747", "mcu"),
    "pi-5-cpu-fp16": (PI, "cpu", "fp16", "4 threads"),
    "rk3588-cpu-fp16": ("RK3588", "cpu", "fp16"),
    "agx-orin-cpu-fp16": (AGX, "cpu", "fp16"),
    "orin-nano-cpu-fp16": (NANO, "cpu", "fp16"),
    "qcs6490-npu": ("QCS6490", "npu"),
    "stm32h7a3": ("STM32H7A3", "mcu"),
    "gap9": ("GAP9", "npu", "370 MHz"),
}
CACHED_MPARAMS = {"coral-usb": 8, "coral-pcie": 8}

# Too few rows for a fit: another fit, times the ratio between the same models in two settings.
PI_FP32 = (PI, "cpu", "ONNX Runtime"), (PI, "cpu", "ncnn (Ultralytics)")
SCALED: dict[str, tuple[str, Selection, Selection]] = {
    **{
        f"{name}-gpu-{precision}": (base, (device, "gpu", precision, "Ultra"), (like, "gpu", "fp16", "Ultra"))
        for name, device, base, like, precisions in [
            ("agx-orin", AGX, "agx-orin-gpu-fp16", AGX, ("int8", "fp32")),
            ("orin-nx", NX, "orin-nx-gpu-fp16", NX, ("int8", "fp32")),
            ("orin-nano-super", SUPER, "orin-nx-gpu-fp16", NX, ("int8", "fp16", "fp32")),
        ]
        for precision in precisions
    },
    **{
        f"{name}-cpu-int8": (f"{name}-cpu-fp16", (device, "cpu", "int8", "threads"), (device, "cpu", "fp16", "threads"))
        for name, device in [("pi-5", PI), ("rk3588", "RK3588"), ("agx-orin", AGX), ("orin-nano", NANO)]
    },
    "orin-nx-cpu-fp16": ("agx-orin-cpu-fp16", (NX, "cpu"), (AGX, "cpu", "Ultra")),
    **{
        f"{cpu}-cpu-fp32": (f"{cpu}-cpu-fp16", *PI_FP32)
        for cpu in ("pi-5", "rk3588", "agx-orin", "orin-nx", "orin-nano")
    },
}

# Dense rates. A Jetson's fp16 rate is taken as a quarter of its sparse int8 rate.
PEAK_GOPS = {
    "hailo-8": 26_000,
    "hailo-8l": 13_000,
    "coral-usb": 4_000,
    "agx-orin-gpu-fp16": 42_750,
    "orin-nx-gpu-fp16": 15_000,
    "orin-nano-gpu-fp16": 10_000,
    "kria-k26-dpu": 1_230,
    "rk3588-npu": 2_000,
    "myriad-x": 1_400,
    "stm32n6-npu": 600,
    "qcs6490-npu": 12_000,
}
DATASHEET_COVERAGE = 0.93  # Of the engines seen, so as to reach 90% on one that was not.
HEADER = "# Written by benchmarks/latency_fit.py from published measurements; docs/hardware.md names their sources.\n"


def select(rows: list[Row], selection: Selection) -> list[Row]:
    def matches(row: Row) -> bool:
        text = f"{row['runtime']} {row['precision']} {row['timing']}"
        return all((word.lstrip("!") in text) != word.startswith("!") for word in selection[2:])

    return [row for row in rows if (row["device"], row["engine"]) == selection[:2] and row["gmacs"] and matches(row)]


def measured(rows: list[Row]) -> list[Measurement]:
    return [
        (Size(float(r["gmacs"]) * 1e9, float(r["params_m"]) * 1e6 if r["params_m"] else None), float(r["latency_ms"]))
        for r in rows
    ]


def fit_sizes(name: str, measurements: list[Measurement]) -> LatencyModel:
    return fit(
        measurements,
        SIZES,
        ("traffic", "root_gmac") if len(measurements) >= FEW_ROWS else (),
        CACHED_MPARAMS.get(name, 0),
    )


def scaled(model: LatencyModel, rows: list[Row], others: list[Row]) -> LatencyModel:
    def times(part: list[Row]) -> dict[tuple[str, str], float]:
        return {(row["model"].removesuffix("_int8"), row["input_size"]): float(row["latency_ms"]) for row in part}

    ours, theirs = times(rows), times(others)
    ratios = [ours[key] / theirs[key] for key in ours if key in theirs]
    return model.but(
        ms_per={term: rounded(rate * median(ratios)) for term, rate in model.ms_per.items()},
        safe_factor=round(model.safe_factor * max(ratios) / median(ratios), 2),
        coarser=model.coarser and scaled(model.coarser, rows, others),
    )


def scores(capability: Capability, measurements: list[Measurement]) -> list[tuple[float, bool]]:
    """For each measurement, the relative error and whether the planning figure covers it."""
    predictions = [(predict(capability, size), ms) for size, ms in measurements]
    return [(abs(p.expected_ms / ms - 1), p.safe_ms >= ms) for p, ms in predictions if p]


def left_out(fitter: Callable[[list[Measurement]], LatencyModel], rows: list[Measurement]) -> list[tuple[float, bool]]:
    """Each row against a model whose terms, rates and safe factor were all chosen without it."""
    return [s for i, row in enumerate(rows) for s in scores(Capability(fit=fitter(rows[:i] + rows[i + 1 :])), [row])]


def derating(by_engine: dict[str, list[Measurement]]) -> tuple[LatencyModel, list[tuple[float, bool]]]:
    """One model for engines that nobody has measured, so here whole engines are held out."""
    ideal = {
        name: [(Size(ideal_ms(size.macs, peak) * 1e9), ms) for size, ms in by_engine[name]]
        for name, peak in PEAK_GOPS.items()
    }

    def centred(names: list[str]) -> LatencyModel:
        rows = [row for name in names for row in ideal[name]]
        model = fit(rows, MACS_ALONE)
        ratios = [ms / p.expected_ms for size, ms in rows if (p := predict(Capability(fit=model), size))]
        middle = median(ratios)
        rates = {term: rounded(rate * middle) for term, rate in model.ms_per.items()}
        return LatencyModel(
            ms_per=rates, safe_factor=safe_factor([ratio / middle for ratio in ratios], DATASHEET_COVERAGE)
        )

    held = [scores(Capability(fit=centred([n for n in ideal if n != name])), ideal[name]) for name in ideal]
    return centred(list(ideal)), [score for engine in held for score in engine]


def report(name: str, results: list[tuple[float, bool]], factor: str = "") -> None:
    errors, covered = zip(*results, strict=True)
    print(f"| {name} | {len(errors)} | {median(errors):.0%} | {factor} | {sum(covered) / len(covered):.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder that holds hardware/latencies.csv")
    parser.add_argument("--write", action="store_true", help="replace hw_profiles/fits.yaml")
    arguments = parser.parse_args()
    with (arguments.shared / "hardware" / "latencies.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    by_engine = {name: measured(select(rows, selection)) for name, selection in FITTED.items()}

    print("| Engine | Rows | Median error | Safe factor | Covered |\n|---|--:|--:|--:|--:|")
    fits, pooled, by_macs = {}, [], []
    for name, all_rows in by_engine.items():
        sized = [row for row in all_rows if row[0].parameters]
        fits[name] = fit_sizes(name, sized).but(coarser=fit(all_rows, MACS_ALONE))
        results = left_out(lambda some, name=name: fit_sizes(name, some), sized)
        report(name, results, f"{fits[name].safe_factor:.2f}")
        pooled += results
        by_macs += left_out(lambda some: fit(some, MACS_ALONE), all_rows)
    report("**All of these**", pooled)
    report("The same, given MACs alone", by_macs)

    borrowed = []
    for name, (base, ours, theirs) in SCALED.items():
        fits[name] = scaled(fits[base], select(rows, ours), select(rows, theirs))
        if ours != PI_FP32[0] or name.startswith("pi-5"):
            borrowed += scores(Capability(fit=fits[name]), measured(select(rows, ours)))
    report("Scaled from another fit (the rows that gave the ratios)", borrowed)
    fits[DATASHEET], results = derating(by_engine)
    report("Derated peak rate (whole engines held out)", results, f"{fits[DATASHEET].safe_factor:.2f}")

    if arguments.write:
        plain = {name: model.model_dump(mode="json", exclude_defaults=True) for name, model in fits.items()}
        FITS_FILE.write_text(HEADER + yaml.safe_dump(plain, default_flow_style=None, sort_keys=False, width=120))


if __name__ == "__main__":
    main()

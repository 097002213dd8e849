"""Which totals rest on figures that no source gives."""

from collections import defaultdict
from collections.abc import Collection

from .hardware import Hardware
from .problem import CARRIED_TOTALS, Total


def unknown_figures(
    hardware: Hardware, periodic: bool, in_use: Collection[str] | None = None
) -> dict[Total, list[str]]:
    """By total, the unknown figures that it needs, of the parts in use (default: all)."""
    needed_by: dict[str, list[Total]] = {total: [total] for total in CARRIED_TOTALS}
    needed_by["idle_power_w"] = ["power_w", "peak_power_w"] if periodic else ["peak_power_w"]
    lacking: dict[Total, list[str]] = defaultdict(list)
    for part in hardware.parts().values():
        for figure, totals in needed_by.items():
            if getattr(part, figure) == "unknown" and (in_use is None or part.id in in_use):
                for total in totals:
                    lacking[total].append(f"{figure} of {part.id}")
    for processor in hardware.processors:
        for precision, capability in processor.precisions.items():
            if capability.power_w == "unknown" and (in_use is None or processor.id in in_use):
                lacking["power_w" if periodic else "energy_mj"].append(f"{precision} power_w of {processor.id}")
                if capability.peak_power_w is None:
                    lacking["peak_power_w"].append(f"{precision} power_w of {processor.id}")
    return dict(lacking)

# ruff: noqa: E501
import copy

import pytest

from fatbit.schemas import InputError, Problem, validated
from fatbit.schemas.consistency import check_problem

VARIANT = {"id": "v", "precision": "int8", "latency_ms": {"cpu": 1}}
VALID = {
    "hardware": {
        "processors": [{"id": name, "precisions": {"int8": {}}} for name in ("cpu", "npu")],
        "links": [{"id": "bus", "ends": ["cpu", "npu"], "bandwidth_mbps": 10}],
    },
    "application": {
        "sensors": [{"id": "camera", "at": "cpu", "rate_hz": 30}, {"id": "microphone", "at": "cpu", "rate_hz": 10}],
        "networks": [
            {"id": "detect", "inputs": ["camera"], "variants": [VARIANT]},
            {"id": "track", "inputs": ["detect", "microphone"], "variants": [dict(VARIANT)]},
        ],
    },
}


def checked(changes, **options):
    document = copy.deepcopy(VALID)
    for path, value in changes.items():
        *steps, last = [int(step) if step.isdigit() else step for step in path.split("/")]
        holder = document
        for step in steps:
            holder = holder[step]
        holder[last] = value
    problem = validated(Problem, document)
    check_problem(problem, **options)
    return problem


CPU, LINK, DETECT = "hardware/processors/0/", "hardware/links/0/", "application/networks/0/"


@pytest.mark.parametrize(
    ("changes", "place", "words"),
    [
        ({CPU + "mas_g": 1}, "hardware.processors[0].mas_g", "Did you mean 'mass_g'"),
        ({CPU + "mass_g": -1}, "hardware.processors[0].mass_g", "greater than or equal to 0"),
        ({CPU + "mass_g": "12 g"}, "hardware.processors[0].mass_g", "no unit"),
        ({CPU + "mass_g": "1,5"}, "hardware.processors[0].mass_g", "decimal point"),
        ({CPU + "mass_g": float("nan")}, "hardware.processors[0].mass_g", "nan"),
        ({CPU + "memory_mib": True}, "hardware.processors[0].memory_mib", "write a number"),
        ({CPU + "precisions": {"int99": {}}}, "hardware.processors[0].precisions.int99", "int1 to int32"),
        ({CPU + "precisions": {"int8": {}, "INT8": {}}}, "hardware.processors[0].precisions", "twice"),
        ({LINK + "id": "cpu"}, "hardware.links[0].id", "hardware.processors[0]"),
        ({LINK + "ends": ["cpu", "npv"]}, "hardware.links[0].ends", "Did you mean 'npu'"),
        ({LINK + "ends": ["cpu", "cpu"]}, "hardware.links[0].ends", "two different"),
        ({LINK + "bandwidth_mbps": 0}, "hardware.links[0].bandwidth_mbps", "greater than 0"),
        ({"hardware/boards": [{"id": "a", "parts": ["b"]}, {"id": "b", "parts": ["a"]}]}, "hardware.boards", "a -> b"),
        ({DETECT + "inputs": ["camra"]}, "application.networks[0].inputs", "Did you mean 'camera'"),
        ({"application/sensors/0/id": "cam\u00e9ra", DETECT + "inputs": ["came\u0301ra"]}, "application.networks[0].inputs", "other Unicode"),
        ({DETECT + "inputs": ["track"]}, "application.networks", "cycle"),
        ({DETECT + "inputs": []}, "application.networks[0].inputs", "Add a sensor"),
        ({DETECT + "model": "a.onnx"}, "application.networks[0]", "both"),
        ({DETECT + "variants": [], DETECT + "model": ["a", "b"], DETECT + "latency_ms": {"cpu": 1}}, "application.networks[0].latency_ms", "several models"),
        ({DETECT + "variants": []}, "application.networks[0]", "neither"),
        ({DETECT + "variants": [VARIANT, VARIANT]}, "application.networks[0].variants[1].id", "Rename"),
        ({DETECT + "variants": [VARIANT, VARIANT | {"id": "w", "accuracy": 0.9}]}, "application.networks[0].variants[1].accuracy", "all"),
        ({DETECT + "variants/0/accuracy": 93}, "application.networks[0].variants[0].accuracy", "less than or equal to 1"),
        ({DETECT + "variants/0/latency_ms": {"gpu": 1}}, "application.networks[0].variants[0].latency_ms", "'gpu'"),
        ({"application/sensors/1/rate_hz": None}, "application.sensors[1].rate_hz", "all, or to none"),
        ({"application/sensors/1/at": "bus"}, "application.sensors[1].at", "no processor"),
        ({"application/sensors/1/at": "hub", "hardware/routers": [{"id": "hub"}]}, "application.sensors[1].at", "`precisions: {}`"),
        ({CPU + "resources": {"luts": 9}, DETECT + "variants/0/resources": {"LUTs": 10}}, "application.networks[0].variants[0].resources", "Did you mean 'luts'"),
        ({"hardware/devices": [{"device": "gap9", "mass_g": 1}]}, "hardware.devices[0]", "overrides: {mass_g: ...}"),
        ({"application/sensors/0/streams": 2, "application/sensors/1/streams": 3}, "application.networks[1].inputs", "merges"),
        ({"objective": {"energy_mj": 1}}, "objective.energy_mj", "Use `power_w`"),
        ({"objective": {"power_w": 0}}, "objective", "positive weight"),
        ({"objective": {"weight": 1}}, "objective.weight", "mass_g"),
        ({"limits": {"mass_g": 9}, CPU + "mass_g": "unknown"}, "limits.mass_g", "mass_g of cpu"),
        ({"pinned": {"detect": {"processor": "cpu", "variant": "w"}}}, "pinned.detect.variant", "Use one of: v"),
        ({"fallbacks": {"scenarios": [{"id": "s", "speed": {"bus": 0.5}}]}}, "fallbacks.scenarios[0].speed", "'bus'"),
    ],
)  # fmt: skip
def test_a_fault_is_named_with_its_place_and_its_fix(changes, place, words):
    with pytest.raises(InputError) as raised:
        checked(changes)
    assert raised.value.place == place
    assert words in raised.value.message


def test_a_cycle_through_the_previous_frame_is_valid():
    problem = checked({DETECT + "inputs": ["camera", {"from": "track", "previous": True}]})
    assert problem.application.networks[0].inputs[1].previous


def test_a_stored_application_may_time_absent_processors():
    problem = checked({DETECT + "variants/0/latency_ms": {"gpu": 1}}, portable_application=True)
    assert problem.application.networks[0].variants[0].latency_ms == {"gpu": 1}


def test_the_digest_ignores_the_order_of_keys_and_stated_defaults():
    latencies = DETECT + "variants/0/latency_ms"
    plain = checked({latencies: {"cpu": 1, "npu": 2}})
    assert checked({latencies: {"npu": 2, "cpu": 1.0}, CPU + "mass_g": 0}).digest() == plain.digest()
    assert checked({latencies: {"npu": 2, "cpu": 3}}).digest() != plain.digest()


def test_faults_come_together_and_in_the_order_of_the_text():
    misspelt = {"id": "bus", "end": ["cpu", "npu"], "bandwidth_mbps": 10}
    with pytest.raises(InputError) as raised:
        checked({"limits": {"power": 1}, CPU + "mass_g": "3 g", "hardware/links": [misspelt]})
    places = [fault.place for fault in (raised.value, *raised.value.others)]
    assert places == ["hardware.processors[0].mass_g", "hardware.links[0].end", "limits.power"]


def test_a_bare_processor_is_a_pin():
    assert checked({"pinned": {"detect": "cpu"}}) == checked({"pinned": {"detect": {"processor": "cpu"}}})

"""Short ways to write the problems of tests."""

from fatbit.schemas import Problem
from fatbit.schemas.consistency import check_problem


def processor(name, power_w=1, **fields):
    return {"id": name, "precisions": {"int8": {"power_w": power_w}}, **fields}


def link(first, second, bandwidth_mbps=8, **fields):
    """At the default bandwidth, 1,000 bytes take a millisecond."""
    return {"id": f"{first}-{second}", "ends": [first, second], "bandwidth_mbps": bandwidth_mbps, **fields}


def sensor(name="cam", at="host", rate_hz=25, **fields):
    return {"id": name, "at": at, "rate_hz": rate_hz, **fields}


def variant(latency_ms, name="w8", **fields):
    return {"id": name, "precision": "int8", "latency_ms": latency_ms, **fields}


def network(name, latency_ms=None, inputs=("cam",), memory_mib=0, **fields):
    return {"id": name, "inputs": list(inputs), "variants": [variant(latency_ms, memory_mib=memory_mib)], **fields}


def system(processors, networks, links=(), sensors=None, routers=(), boards=(), **terms):
    hardware = {"processors": processors, "links": links, "routers": routers, "boards": boards}
    application = {"sensors": [sensor()] if sensors is None else sensors, "networks": networks}
    problem = Problem.model_validate({"hardware": hardware, "application": application, **terms})
    check_problem(problem)
    return problem


def star(networks, spokes, host=None, **terms):
    """A host with the camera, and processors that each have a link to it."""
    links = [link("host", spoke["id"]) for spoke in spokes]
    return system([host or processor("host"), *spokes], networks, links, **terms)

"""Questions that take further solves. Each stops when its client hangs up."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from ...schemas.latency import Estimate
from ...schemas.reports import Comparison, Frontier, Headroom, ResilienceReport
from ..documents import EstimateRequest, FrontierRequest, Submission
from ..examples import EXAMPLE, PROBLEM
from ..failures import Failure
from ..web.access import require_writer
from ..web.desk import AtDesk, Desk, raw_json
from ..web.openapi import takes
from ..web.parameters import MappingId, filled_in
from ..workers import tasks

router = APIRouter(prefix="/v1", tags=["questions"])

Sensor = Annotated[str | None, Query(description="Default: all sensors together.")]


@router.get("/mappings/{id}/why-not", response_model=Comparison)
async def why_not(
    request: Request,
    desk: AtDesk,
    id: MappingId,
    network: Annotated[str, Query(**filled_in("detector"))],
    processor: Annotated[str, Query(**filled_in("gpu"))],
) -> Response:
    """What it would cost to put that network on that processor, or what forbids it."""
    return await _solved(request, desk, id, "why_not", network, processor)


@router.get("/mappings/{id}/savings", response_model=Comparison)
async def savings(request: Request, desk: AtDesk, id: MappingId) -> Response:
    """What the best placement would save over the `pinned` one."""
    return await _solved(request, desk, id, "savings")


@router.get("/mappings/{id}/highest-rate", response_model=Headroom)
async def highest_rate(request: Request, desk: AtDesk, id: MappingId, sensor: Sensor = None) -> Response:
    """The highest frame rate that the system can hold."""
    return await _solved(request, desk, id, "highest_rate", sensor)


@router.get("/mappings/{id}/most-streams", response_model=Headroom)
async def most_streams(request: Request, desk: AtDesk, id: MappingId, sensor: Sensor = None) -> Response:
    """How many streams of a sensor the system can hold."""
    return await _solved(request, desk, id, "most_streams", sensor)


@router.get("/mappings/{id}/resilience", response_model=ResilienceReport)
async def resilience(request: Request, desk: AtDesk, id: MappingId) -> Response:
    """The single points of failure, and what each failure costs. It waits for pending fallbacks."""
    await desk.complete(request, id)
    return raw_json(await desk.ask(request, tasks.question, id, "resilience", lane="documents"))


@router.post(
    "/frontiers",
    response_model=Frontier,
    openapi_extra=takes(FrontierRequest, PROBLEM | {"axes": ["power_w", "latency_ms"]}),
)
async def frontier(request: Request, desk: AtDesk) -> Response:
    """The mappings that no other beats in both `axes`. It waits for any variants that must be made first."""
    async with desk.body_of(request) as body:
        submission = Submission.model_validate_json(
            await desk.ask(request, tasks.submit_frontier, body, lane="documents")
        )
        if job := await desk.start(submission):
            state = await desk.wait(request, job, until=lambda state: state.stage != "training")
            if state.stage == "training":
                raise Failure(409, f"its variants could not be made: {state.error or 'the job was cancelled.'}")
        return raw_json(await desk.ask(request, tasks.frontier, body, submission.id))


@router.post(
    "/estimates",
    response_model=list[Estimate],
    openapi_extra=takes(EstimateRequest, {"model": EXAMPLE, "hardware": PROBLEM["hardware"]}),
)
async def estimate(request: Request, desk: AtDesk) -> Response:
    """How long a stored model would take at each precision of each processor."""
    async with desk.body_of(request) as body:
        return raw_json(await desk.ask(request, tasks.estimate, body, lane="documents"))


async def _solved(request: Request, desk: Desk, id: str, question: str, *arguments: str | None) -> Response:
    require_writer(request)
    return raw_json(await desk.ask(request, tasks.question, id, question, *arguments))

"""For load balancers and monitoring."""

import logging
from collections import Counter
from itertools import product

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from ...planner.store import StoreUnavailable
from .. import metrics
from ..documents import Health
from ..failures import Failure
from ..logs import log
from ..web.desk import AtDesk, raw_json
from ..workers.runner import STAGES

router = APIRouter(tags=["health"])


@router.get("/healthz", response_model=Health)
async def health() -> Response:
    """The process is up."""
    return raw_json('{"status":"ok"}')


@router.get("/readyz")
def readiness(desk: AtDesk) -> Health:
    """The database and the file storage answer, and the queues are served. 503 if not."""
    try:
        desk.store.check()
    except StoreUnavailable as error:  # This route needs no key, and the cause may name machines and users.
        log("not ready", logging.WARNING, error=error)
        raise Failure(503, "the database or the file storage does not answer. The log says why.") from error
    if not desk.queues.alive:
        raise Failure(503, "this process no longer serves the queues. Restart it.")
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
def prometheus_metrics(desk: AtDesk) -> Response:
    jobs = Counter((ticket.stage, ticket.status) for ticket in desk.store.jobs.unfinished())
    for labels in product(STAGES, ("queued", "running")):
        metrics.JOBS.labels(*labels).set(jobs[labels])
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

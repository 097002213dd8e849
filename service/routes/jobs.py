"""Work in the background."""

import asyncio
import json
import time
import uuid
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request

from ...planner.store.paging import position_of
from ...schemas.stored import Job, JobStatus
from ..documents import Page, Submission
from ..examples import EXAMPLE
from ..web.access import require_writer
from ..web.desk import AtDesk
from ..web.parameters import Paging, filled_in
from ..workers import tasks

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

CANCEL_WAIT_S = 5


async def _job_id(request: Request, desk: AtDesk, id: Annotated[str, Path(**filled_in(EXAMPLE))]) -> str:
    """The example is a job that finds the example mapping's fallbacks all there."""
    if id != EXAMPLE:
        return id
    require_writer(request)
    mapping = json.loads(await desk.ask(request, tasks.real_id, "mappings", id))
    job = await desk.start(Submission(id=mapping, stage="fallbacks", key=uuid.uuid4().hex))
    assert job
    return (await desk.wait(request, job)).id


JobId = Annotated[str, Depends(_job_id)]


@router.get("")
def list_jobs(desk: AtDesk, paging: Paging, status: JobStatus | None = None) -> Page[Job]:
    """Newest first."""
    return paging.page(desk.store.jobs.page(*paging.one_over, status), key=position_of)


@router.get("/{id}")
async def get_job(desk: AtDesk, id: JobId) -> Job:
    return await desk.read(desk.store.jobs.get, id)


@router.post("/{id}/cancel")
async def cancel_job(request: Request, desk: AtDesk, id: JobId) -> Job:
    """Stops it, and answers when it has stopped. A solve keeps the best mapping that it had found."""
    await asyncio.to_thread(desk.runner.cancel, id)
    deadline = time.monotonic() + CANCEL_WAIT_S  # Its worker may be dead, and not yet missed.
    return await desk.wait(request, id, until=lambda _: time.monotonic() > deadline)


@router.delete("/{id}", status_code=204)
def delete_job(desk: AtDesk, id: JobId) -> None:
    """Forgets a finished job. What it made stays."""
    desk.store.reserve.spend_on(desk.store.jobs.delete, id)

"""Quantized variants of a model."""

import json
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import JSONResponse

from ...planner.library import Format
from ...schemas.stored import StoredVariant, VariantRequest
from ..documents import Page, Submission, Training
from ..examples import EXAMPLE, THROWAWAY
from ..failures import Failure
from ..web.desk import AtDesk, raw_json
from ..web.openapi import gives_file, takes
from ..web.parameters import Paging, Wait, filled_in, stored_id
from ..workers import tasks

router = APIRouter(prefix="/v1/variants", tags=["variants"])

VariantId = Annotated[str, stored_id("variants")]
SUFFIXES: dict[Format, str] = {"onnx": ".onnx", "qonnx": ".qonnx.onnx", "packed": ".packed", "layout": ".layout.json"}


@router.post(
    "",
    response_model=StoredVariant,
    responses={202: {"model": Training, "description": "It is being trained. Watch its `job`."}},
    openapi_extra=takes(VariantRequest, {"model": EXAMPLE, "dataset": EXAMPLE, "bits": 4}),
)
async def make_variant(request: Request, desk: AtDesk, wait: Wait = False) -> Response:
    """A stored variant that serves the request, or else 202 and a job that trains one."""
    async with desk.body_of(request) as body:
        reply = json.loads(await desk.ask(request, tasks.submit_variant, body))
    if "variant" in reply:
        return JSONResponse(reply["variant"])
    job = await desk.start(Submission(**reply["submission"]))
    assert job
    state = await desk.wait(request, job, until=lambda _: not wait)
    if not wait:
        return raw_json(Training(job=job, status=state.status).model_dump_json(), 202)
    if state.variant is None:
        raise Failure(409, f"the variant could not be made: {state.error or 'its job was cancelled.'}")
    return raw_json((await desk.read(desk.store.variants.get, state.variant)).model_dump_json())


@router.get("")
def list_variants(
    desk: AtDesk, paging: Paging, model: Annotated[str | None, Query(description="Only this model's.")] = None
) -> Page[StoredVariant]:
    return paging.page(desk.store.variants.page(*paging.one_over, model))


@router.get("/{id}")
def get_variant(desk: AtDesk, id: VariantId) -> StoredVariant:
    """Its widths by layer, size and accuracy."""
    return desk.store.variants.get(id)


@router.get("/{id}/{format}", **gives_file())
async def download_variant(
    request: Request, desk: AtDesk, id: VariantId, format: Annotated[Format, Path(**filled_in("onnx"))]
) -> Response:
    """As ONNX for ONNX Runtime, as QONNX for FINN and hls4ml, or as packed weights, with their `layout`."""
    return await desk.download(request, id + SUFFIXES[format], tasks.write_export, id, format)


@router.delete("/{id}", status_code=204)
def delete_variant(desk: AtDesk, id: Annotated[str, stored_id("variants", THROWAWAY)]) -> None:
    """Refused with 409 while a mapping needs it."""
    desk.store.reserve.spend_on(desk.store.variants.delete, id)

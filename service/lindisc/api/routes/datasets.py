"""`/datasets`: tables that are uploaded or linked once, and trained on many times."""

from typing import Annotated

import orjson
from fastapi import Path, Query
from starlette.requests import Request
from starlette.responses import Response

from lindisc.api.access import Access
from lindisc.api.bodies import Incoming
from lindisc.api.routing import Operation, Routes, json_reply, must_exist
from lindisc.api.service import service_of
from lindisc.datasets.storage import link, preview, upload
from lindisc.schemas.datasets import Dataset, DatasetList, DatasetRows, SpellingParameters, UploadParameters
from lindisc.schemas.decoding import decode
from lindisc.schemas.names import NAME_PATTERN
from lindisc.schemas.requests import LinkRequest

routes = Routes("datasets")

DatasetName = Annotated[str, Path(pattern=NAME_PATTERN, description="The name of the dataset.")]
_KEPT = {201: ("The new dataset.", Dataset), 200: ("The dataset, which replaced one of that name.", Dataset)}


def _kept_reply(name: str, document: bytes, replaced: bool) -> Response:
    return json_reply(document) if replaced else json_reply(document, 201, f"/datasets/{name}")


@routes.add(Operation("GET", "/datasets", "listDatasets", Access.READ, {200: ("Every dataset.", DatasetList)}))
def list_datasets(request: Request) -> Response:
    """List datasets."""
    summaries = service_of(request).context.datasets.summaries()
    return json_reply(orjson.dumps({"items": list(map(orjson.Fragment, summaries))}))


@routes.add(
    Operation(
        "PUT",
        "/datasets/{name}",
        "uploadDataset",
        Access.WRITE,
        _KEPT,
        "application/octet-stream",
        request_headers=["If-None-Match"],
    )
)
async def upload_dataset(
    request: Request, name: DatasetName, parameters: Annotated[UploadParameters, Query()]
) -> Response:
    """Keep a table, sent as the raw file.

    CSV and TSV, Parquet, Arrow IPC, JSON records and xlsx are told apart by their first bytes, also in gzip or zip.
    """
    service_of(request).context.datasets.check(name, must_exist(request))  # Also before the upload, to spare it.
    jobs = service_of(request).jobs
    incoming = Incoming(request, is_file=True, hashed=True)
    async with incoming.queued(jobs.general) as (body, _):
        return _kept_reply(
            name, *await jobs.run(upload, name, body, incoming.digest(body), parameters, must_exist(request))
        )


@routes.add(
    Operation(
        "POST",
        "/datasets/{name}/link",
        "linkDataset",
        Access.WRITE,
        _KEPT,
        LinkRequest,
        (409, 429, 503),
        {"A folder": {"path": "sales/2026"}},
        request_headers=["If-None-Match"],
    )
)
async def link_dataset(
    request: Request, name: DatasetName, parameters: Annotated[SpellingParameters, Query()]
) -> Response:
    """Register a Parquet file or folder that is on the server, without copying it.

    The path is relative to `--source-root`, and linking is off unless that is set. The files are read once to judge
    their columns. They are never written to, and must be linked again if they change.
    """
    service, incoming = service_of(request), Incoming(request)
    wanted = decode(LinkRequest, await incoming.required_small(), service.context.memory)
    async with incoming.queued(service.jobs.general):
        return _kept_reply(name, *await service.jobs.run(link, name, wanted.path, parameters, must_exist(request)))


@routes.add(Operation("GET", "/datasets/{name}", "getDataset", Access.READ, {200: ("The dataset.", Dataset)}))
def get_dataset(request: Request, name: DatasetName) -> Response:
    """Show how a dataset was read."""
    return json_reply(service_of(request).context.datasets.show(name))


@routes.add(
    Operation(
        "GET",
        "/datasets/{name}/rows",
        "getDatasetRows",
        Access.READ,
        {200: ("The rows.", DatasetRows)},
        errors=(409, 429, 503),
    )
)
async def get_dataset_rows(
    request: Request, name: DatasetName, limit: Annotated[int, Query(ge=1, le=1000, description="The most rows.")] = 20
) -> Response:
    """Show a dataset's first rows.

    At most 200 columns are shown, and 200 characters of each cell.
    """
    jobs = service_of(request).jobs
    async with Incoming(request).queued(jobs.general):
        return json_reply(await jobs.run(preview, name, limit))


@routes.add(Operation("DELETE", "/datasets/{name}", "deleteDataset", Access.WRITE, {204: ("It is gone.", None)}))
def delete_dataset(request: Request, name: DatasetName) -> Response:
    """Delete a dataset, and keep the models that were trained on it."""
    service_of(request).context.datasets.delete(name)
    return Response(status_code=204)

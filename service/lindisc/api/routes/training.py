"""`/train/{criterion}`: one typed operation per criterion in the registry."""

from functools import partial

from starlette.requests import Request
from starlette.responses import Response

from lindisc.api.access import Access
from lindisc.api.making import make_model
from lindisc.api.routing import Operation, Routes
from lindisc.api.service import service_of
from lindisc.criteria.registry import CRITERIA
from lindisc.schemas.models import Model
from lindisc.schemas.requests import train_request, type_name

routes = Routes("training")

_EXAMPLES = {
    "Four points in a plane": {
        "samples": [[1, 2], [2, 0], [3, 1], [2, 3]],
        "labels": ["w1", "w1", "w2", "w2"],
        "options": {"positive_class": "w1"},
        "alias": "example",
    },
    "Records with a category": {
        "records": [
            {"grams": 120, "skin": "smooth", "fruit": "apple"},
            {"grams": 135, "skin": "smooth", "fruit": "apple"},
            {"grams": 150, "skin": "rough", "fruit": "orange"},
            {"grams": 170, "skin": "rough", "fruit": "orange"},
        ],
        "label": "fruit",
        "alias": "example-records",
    },
}
_REPLIES = {
    201: ("The model, which is on disk.", Model),
    200: ("With `store: false`: the model, which is not kept.", Model),
    202: ("With `background: true`: the queued model.", Model),
}


def _add_route(criterion: str, summary: str) -> None:
    async def train(request: Request) -> Response:
        jobs = service_of(request).jobs
        return await make_model(
            request, jobs.training, lambda context, body, held: jobs.train(context, criterion, body, held)
        )

    train.__doc__ = f"Train {criterion}\n\n{summary}"
    name, body = f"train{type_name(criterion)}", partial(train_request, criterion)
    routes.add(
        Operation(
            "POST",
            f"/train/{criterion}",
            name,
            Access.WRITE,
            _REPLIES,
            body,
            (404, 409),
            _EXAMPLES,
            request_headers=["Idempotency-Key"],
        )
    )(train)


for _criterion in CRITERIA.values():
    _add_route(_criterion.name, _criterion.summary)

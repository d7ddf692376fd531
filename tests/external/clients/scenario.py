"""Uses the generated Python client, and prints what it saw as JSON."""

import io
import json
import os
import time

from lindisc_client import AuthenticatedClient, Client
from lindisc_client.api.aliases import set_alias
from lindisc_client.api.datasets import upload_dataset
from lindisc_client.api.models import get_model, list_models
from lindisc_client.api.scoring import predict
from lindisc_client.api.training import train_fisher, train_logistic, train_min_misclassification, train_mse
from lindisc_client.models import (
    AliasRequest,
    MinMisclassificationOptions,
    MseOptions,
    PredictRequest,
    SampleRecord,
    TrainFisherRequest,
    TrainLogisticRequest,
    TrainMinMisclassificationRequest,
    TrainMseRequest,
)
from lindisc_client.types import File

client = AuthenticatedClient(os.environ["LINDISC_URL"], token=os.environ["LINDISC_KEY"])
samples, probes = [[1, 2], [2, 0], [3, 1], [2, 3]], [[1, 1], [3, 3]]
seen = {}


def scored(model, **sample_set):
    return predict.sync(client=client, body=PredictRequest(model=model, **sample_set))


def fruit(grams, skin, **more):
    return SampleRecord.from_dict({"grams": grams, "skin": skin, **more})


options = MseOptions(positive_class="w1")
request = TrainMseRequest(samples=samples, labels=["w1", "w1", "w2", "w2"], options=options, alias="python")
first = train_mse.sync(client=client, body=request)
seen["weights"] = first.bias + first.weights[0]
seen["string_labels"] = scored("python", samples=probes).labels

options = MinMisclassificationOptions(solver="cg")
request = TrainMinMisclassificationRequest(samples=samples, labels=[2, 2, 2**40, 2**40], options=options)
second = train_min_misclassification.sync(client=client, body=request)
set_alias.sync("python", client=client, body=AliasRequest(model=second.id))
moved = scored("python", samples=probes)
seen["integer_labels"], seen["alias_moved"] = moved.labels, moved.model == second.id

records = [fruit(120, "smooth", kind="apple"), fruit(None, "smooth", kind="apple"), fruit(170, "rough", kind="orange")]
request = TrainLogisticRequest(records=records, label="kind", background=True)
queued = train_logistic.sync_detailed(client=client, body=request)
for _ in range(600):
    model = get_model.sync(queued.parsed.id, client=client)
    if model.status in ("ready", "failed"):
        break
    time.sleep(0.1)
seen["background"] = [queued.status_code, model.status]
seen["record_labels"] = scored(model.id, records=[fruit(180, "rough"), fruit(110, "smooth")]).labels

table = io.BytesIO("x,drink\n1,thé\n2,thé\n5,crème\n7,crème\n".encode())
dataset = upload_dataset.sync("python", client=client, body=File(payload=table))
model = train_fisher.sync(client=client, body=TrainFisherRequest(dataset="python", label="drink"))
seen["dataset"] = [dataset.rows, model.classes]

problem = train_mse.sync(client=client, body=TrainMseRequest(samples=samples, labels=["w1", "w2"]))
seen["error"] = [problem.status, problem.code, problem.errors[0].pointer]
problem = list_models.sync(client=Client(os.environ["LINDISC_URL"]))
seen["without_key"] = [problem.status, problem.code]
print(json.dumps(seen))

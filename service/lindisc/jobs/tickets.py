"""What ties the runs of one training request together, since each may be in another process."""

import secrets
from copy import copy
from dataclasses import dataclass, field

from lindisc.execution.context import Context
from lindisc.schemas.decoding import Body
from lindisc.store.datasets import Datasets, Version
from lindisc.training.train import Trained, train


@dataclass
class Ticket:
    criterion: str
    body: Body
    owner: str
    """The server process, then this request: it finds the queued model even if the job that stored it is lost."""
    datasets: dict[str, Version] = field(default_factory=dict)
    """The dataset as it was when the model was queued. That is the one to train on, whatever has its name later."""
    queued_id: str | None = None

    @staticmethod
    def issue(context: Context, criterion: str, body: Body) -> "Ticket":
        return Ticket(criterion, body, f"{context.owner}/{secrets.token_hex(4)}")


def run_ticket(context: Context, ticket: Ticket, has_slot: bool) -> tuple[Trained | None, dict[str, Version]]:
    context = copy(context)
    context.owner, context.datasets = ticket.owner, Datasets(context.database, ticket.datasets)
    return train(context, ticket.criterion, ticket.body, has_slot, ticket.queued_id), ticket.datasets

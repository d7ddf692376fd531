"""Request bodies."""

from functools import cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, create_model

from lindisc.criteria.base import Costs, Options, Strict, Threshold
from lindisc.criteria.registry import CRITERIA
from lindisc.errors import Fault, InvalidInput
from lindisc.schemas.names import ColumnName, Name
from lindisc.settings import MAX_SPARSE_INDEX


class SparseRows(Strict):
    """Compressed sparse rows (CSR), as SciPy has them. A cell that is not listed is 0."""

    indptr: Annotated[list[Annotated[int, Field(ge=0, lt=2**31)]], Field(min_length=2)]
    """From 0, with one more number than rows. Row i has the cells from `indptr[i]` up to `indptr[i + 1]`."""
    indices: list[Annotated[int, Field(ge=0, lt=MAX_SPARSE_INDEX)]]
    """Each cell's feature, from 0. Within a row they differ, and may come in any order."""
    values: list[float]
    """Each cell's number."""
    width: Annotated[int, Field(ge=1, le=MAX_SPARSE_INDEX)]
    """The number of features."""


class SampleSet(Strict):
    """Samples in exactly one of four forms: `samples`, `sparse`, `records` or `dataset`."""

    samples: list[list[float]] | None = None
    """Matrix form: rows of finite numbers, all of one length."""
    sparse: SparseRows | None = None
    """Sparse form: rows that list only the cells that are not 0."""
    labels: list[Any] | None = None
    """Matrix and sparse forms: a label per row. All strings, all integers or all booleans."""
    feature_names: list[ColumnName] | None = None
    """Matrix form: a name per column. Without them the columns are `column_1`, `column_2`, ..."""
    records: list[dict[str, Any]] | None = None
    """Records form: objects of numbers, strings, booleans and null."""
    dataset: Name | None = None
    """Dataset form: the name of a stored dataset."""
    label: ColumnName | None = None
    """Records and datasets: the column that holds the labels. A trained model remembers its own."""
    features: list[ColumnName] | None = None
    """Training: the only columns to use. By default all but the label and the weights."""
    exclude: list[ColumnName] | None = None
    """Training: columns not to use, such as ids."""
    categorical: list[ColumnName] | None = None
    """Training: columns to treat as categories, whatever they hold."""
    weight_column: ColumnName | None = None
    """Records and datasets: the column that holds the sample weights."""
    sample_weights: list[Annotated[float, Field(ge=0)]] | None = None
    """Inline forms: a weight per row. 3 equals three copies of the row, and 0 its removal."""
    margins: list[Annotated[float, Field(gt=0)]] | None = None
    """Inline forms: the vector b, a positive number per row. All ones by default."""


Tags = Annotated[
    dict[Annotated[str, Field(pattern=r"^[^:]{1,64}$")], Annotated[str, Field(max_length=256)]], Field(max_length=32)
]


class TrainRequest(SampleSet):
    encode: dict[ColumnName, str] | None = None
    """A column's encoding: `number`, `category`, `curve`, `increasing`, `decreasing`, `date` or `text`."""
    pairs: (
        Annotated[list[Annotated[list[ColumnName], Field(min_length=2, max_length=2)]], Field(max_length=500)] | None
    ) = None
    """Lists of two columns. Each adds a term for how they act together."""
    group_column: ColumnName | None = None
    """Rows that share its value stay in one fold. It is no feature."""
    time_column: ColumnName | None = None
    """Each fold is validated on rows later than those it learnt from. It is no feature unless `encode` names it."""
    tags: Tags | None = None
    """Short strings to find the model by. A key has no colon."""
    options: Options | None = None
    """How to train."""
    alias: Name | None = None
    """An alias to point at the model once it is ready."""
    background: bool = False
    """Answer 202 at once, and train afterwards."""
    store: bool = True
    """False: answer 200 with the model, and keep nothing."""
    terms: bool = False
    """With `store: false`, where the model cannot be asked later: also give its terms."""


def type_name(criterion: str) -> str:
    return criterion.title().replace("-", "")


@cache
def train_request(criterion: str) -> type[TrainRequest]:
    """The body of one criterion's route, typed with that criterion's options."""
    options: Any = CRITERIA[criterion].options | None
    return create_model(
        f"Train{type_name(criterion)}Request",
        __base__=TrainRequest,
        __doc__=f"A labelled sample set, and how to train `{criterion}` on it.",
        options=(options, Field(None, description="How to train.")),
    )


class PredictRequest(SampleSet):
    """A model and the samples to score. Labels and weights may be present, and are not read."""

    model: Name
    """The id of a model, or an alias."""
    probabilities: bool = False
    """Also give each class's probability."""
    explain: bool = False
    """Also give each column's contribution to each score."""


class EvaluateRequest(SampleSet):
    """Labelled samples to measure a model on."""

    missing: Literal["fill", "drop", "reject"] | None = None
    """What a missing cell leads to. By default what the model was trained with."""
    unlabelled: Literal["reject", "drop"] | None = None
    """What a row with no label leads to. By default an error, unless `missing` is `drop`."""


class UpdateRequest(EvaluateRequest):
    """More labelled samples for a model to learn from."""

    replace: bool = False
    """Delete the parent once the new model is stored."""


class DecisionRequest(Strict):
    """A rule for the labels. With neither field, they are the discriminant's own again."""

    threshold: Threshold | None = None
    """Of two classes, the label is the positive one when its probability is at least this."""
    costs: Costs | None = None
    """For each class, as text, the cost of missing it (1 if absent)."""
    alias: Name | None = None
    """An alias to point at the new model."""


class ModelFilter(BaseModel, use_attribute_docstrings=True, extra="forbid"):
    """Which models to list."""

    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    """The most models on a page."""
    cursor: Annotated[str | None, Field(pattern=r"^[0-9]{1,18}$")] = None
    """`next` of the page before."""
    label: ColumnName | None = None
    """Only those with this label column."""
    criterion: Name | None = None
    """Only those of this criterion."""
    dataset: ColumnName | None = None
    """Only those that learnt from the dataset, or from a file, of this name."""
    tag: Annotated[list[Annotated[str, Field(pattern=r"^[^:]+:", max_length=400)]], Field(max_length=32)] = Field(
        default_factory=list
    )
    """Only those with this tag, written as key:value. Repeat the parameter for more."""


class ExportParameters(BaseModel, use_attribute_docstrings=True, extra="forbid"):
    """What to export a model as."""

    format: Literal["json", "sql"] = "json"
    """`json` can be imported. `sql` is one SELECT that scores a table, as plain text."""
    dialect: Literal["duckdb", "sqlite", "postgresql"] | None = None
    """For `sql`: the database."""
    table: Annotated[str, Field(min_length=1, max_length=256)] | None = None
    """For `sql`: the table to score. A dot stands between its schema and its name."""

    def check(self) -> None:
        for name in ("dialect", "table"):
            if (getattr(self, name) is None) == (self.format == "sql"):
                message = f"{name} is needed with format=sql, and only with that."
                raise InvalidInput("invalid_parameter", message, [Fault(message, parameter=name)])


class LinkRequest(Strict):
    """Parquet data that is on the server already."""

    path: Annotated[str, Field(min_length=1, max_length=4096)]
    """A Parquet file or a folder of them, relative to `--source-root`."""

"""A generated sample set is hardly ever consistent. Half get a real one, so that their options reach the solvers."""

import zlib

import schemathesis

from lindisc.schemas.requests import SampleSet

SAMPLES = {"samples": [[1], [2], [4], [3], [5], [6]], "labels": ["a", "a", "a", "b", "b", "b"]}


@schemathesis.hook
def before_call(context, case, kwargs):
    takes_samples = case.path.startswith("/train/") or case.path.endswith(("/predict", "/update", "/evaluate"))
    if takes_samples and isinstance(case.body, dict) and zlib.crc32(ascii(case.body).encode()) % 2:
        case.body = {name: value for name, value in case.body.items() if name not in SampleSet.model_fields} | SAMPLES

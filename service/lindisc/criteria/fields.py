"""The types and bounds of options that several criteria share. Each field's own docstring describes it."""

from typing import Annotated

from pydantic import Field

from lindisc.errors import invalid_option

L1 = Annotated[float, Field(ge=0, le=1e100)]
L2 = Annotated[float, Field(ge=0, le=1e100)]
MaxIterations = Annotated[int, Field(ge=1, le=10**9)]
Tolerance = Annotated[float, Field(ge=0, le=1e100)]
Step = Annotated[float, Field(gt=0)]


def refuse_tuned_value(option: str, tune: bool, is_set: bool) -> None:
    """For `Options.check`: `tune` chooses the option, so a value given for it would be ignored."""
    if tune and is_set:
        raise invalid_option(f"{option}", "ignored_option", f"tune chooses {option}. Leave one of them out.")

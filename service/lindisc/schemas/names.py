"""The names that users choose, and the ids that the service makes."""

import re
import secrets
from typing import Annotated

from pydantic import Field

from lindisc.settings import MAX_NAME_LENGTH

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$"
Name = Annotated[str, Field(pattern=NAME_PATTERN)]
ColumnName = Annotated[str, Field(max_length=MAX_NAME_LENGTH)]

MODEL_ID = re.compile(r"m_[0-9a-f]{20}")


def new_model_id() -> str:
    return "m_" + secrets.token_hex(10)

"""The base of every model that reads someone else's JSON."""

from typing import Any

from pydantic import BaseModel, GetCoreSchemaHandler
from pydantic_core import CoreSchema


class StopsAtFirstFault(BaseModel):
    """Pydantic describes every bad item of a list, so a link of 3 kB could cost gigabytes of error messages.

    Its own FailFast marks one list, and can't reach those in the plain dataclasses that a model holds.
    """

    @classmethod
    def __get_pydantic_core_schema__(cls, source: type[BaseModel], handler: GetCoreSchemaHandler, /) -> CoreSchema:
        schema = handler(source)
        pending: list[Any] = [schema]
        while pending:
            part = pending.pop()
            if isinstance(part, dict):
                if part.get("type") == "definition-ref":
                    part = handler.resolve_ref_schema(part)
                if part.get("type") in ("list", "dict"):
                    part["fail_fast"] = True
                pending += part.values()
            elif isinstance(part, list):
                pending += part
        return schema

"""The fields that each workflow adds to the JSON report, written and read."""

import base64
import json
import zlib
from dataclasses import fields, is_dataclass, replace
from typing import Any, Generic, TypeVar

from pydantic_core import from_json

from inspector.formats.first_fault import StopsAtFirstFault
from inspector.formats.saved import Number, chat_fields, inflate, saved_chat
from inspector.model.audit import AuditBody, Recording
from inspector.model.bisect import BisectBody
from inspector.model.chat_report import ChatBody
from inspector.model.fix import FixBody
from inspector.model.limits import MAX_UNPACKED_BASELINE_BYTES
from inspector.model.report import Body
from inspector.model.scan import ScanBody
from inspector.model.text import check_text

Value = TypeVar("Value")


class _Checked(StopsAtFirstFault, Generic[Value]):
    value: Value


class _SavedRecording(StopsAtFirstFault):
    add_special: bool
    parse_special: bool
    texts: list[str]
    ids: list[list[Number]]


def _checked(kind: type[Value], saved: object) -> Value:
    return _Checked[kind].model_validate({"value": saved}).value  # type: ignore[valid-type]


def body_fields(body: Body) -> dict[str, Any]:
    match body:
        case AuditBody():
            return _plain_fields(body, but=["baseline"]) | {"baseline": _packed(body.baseline)}
        case ChatBody():
            return {"chat": chat_fields(body.chat)} | _plain_fields(body, but=["chat"])
    return _plain_fields(body, but=["case_at", "all_rows"])


def _plain_fields(body: Body, but: list[str]) -> dict[str, Any]:
    return {field.name: _plain(getattr(body, field.name)) for field in fields(body) if field.name not in but}


def _plain(value: Any) -> Any:
    if is_dataclass(value) or hasattr(value, "_asdict"):
        return {key: _plain(part) for key, part in (vars(value) if is_dataclass(value) else value._asdict()).items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def read_body(saved: dict[str, Any]) -> Body:
    """Each kind of body is known by a field that no other has."""
    if "coverage" in saved:
        baseline = unpack_baseline(_checked(str, saved.get("baseline") or ""))
        kind = FixBody if "edits" in saved else AuditBody
        return replace(_checked(kind, saved | {"baseline": []}), baseline=baseline)
    if "first_bad" in saved:
        return _checked(BisectBody, saved)
    if "documents" in saved:
        return _checked(ScanBody, saved | {"case_at": None, "all_rows": None})
    if saved.get("chat") is not None:
        chat = saved_chat(_checked(dict[str, Any], saved["chat"]))
        return _checked(ChatBody, saved | {"chat": chat})
    return Body()


def _packed(baseline: list[Recording]) -> str:
    data = json.dumps([vars(recording) for recording in baseline], ensure_ascii=False, separators=(",", ":")).encode()
    return base64.urlsafe_b64encode(zlib.compress(data, 3)).decode()


def unpack_baseline(packed: str) -> list[Recording]:
    data = from_json(inflate(packed, MAX_UNPACKED_BASELINE_BYTES, "baseline")) if packed else []
    baseline = [Recording(**vars(saved)) for saved in _checked(list[_SavedRecording], data)]
    for recording in baseline:
        check_text("".join(recording.texts))
        if len(recording.texts) != len(recording.ids):
            raise ValueError("its texts and ids differ in number")
    return baseline

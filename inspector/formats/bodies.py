"""The fields that each workflow adds to the JSON report, written and read."""

import base64
import json
import zlib
from dataclasses import fields, is_dataclass, replace
from typing import Any, Generic, TypeVar

from pydantic_core import from_json

from inspector.formats.first_fault import StopsAtFirstFault
from inspector.formats.saved import Number, chat_fields, inflate, saved_chat
from inspector.model.audit import AuditBody, ChatRecording, Recording
from inspector.model.bisect import BisectBody
from inspector.model.chat_report import ChatBody
from inspector.model.count import CountBody
from inspector.model.fix import FixBody
from inspector.model.limits import MAX_UNPACKED_BASELINE_BYTES
from inspector.model.report import Body, Kind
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
            packed = {"baseline": _packed(body.baseline), "baseline_chats": _packed(body.baseline_chats)}
            return _plain_fields(body, but=[*packed]) | packed
        case ChatBody():
            return {"chat": chat_fields(body.chat)} | _plain_fields(body, but=["chat"])
    return _plain_fields(body, but=["case_at", "all_rows"])


def _plain_fields(body: Body, but: list[str]) -> dict[str, Any]:
    return {field.name: _plain(getattr(body, field.name)) for field in fields(body) if field.name not in but}


def _plain(value: Any) -> Any:
    if is_dataclass(value) or hasattr(value, "_asdict"):
        return {key: _plain(part) for key, part in (vars(value) if is_dataclass(value) else value._asdict()).items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def read_body(kind: Kind, saved: dict[str, Any]) -> Body:
    match kind:
        case "audit" | "fix":
            ids, chats = (_checked(str, saved.get(name) or "") for name in ("baseline", "baseline_chats"))
            body = _checked(FixBody if kind == "fix" else AuditBody, saved | {"baseline": [], "baseline_chats": []})
            return replace(body, baseline=unpack_baseline(ids), baseline_chats=unpack_chats(chats))
        case "bisect":
            return _checked(BisectBody, saved)
        case "scan":
            return _checked(ScanBody, saved | {"case_at": None, "all_rows": None})
        case "count":
            return _checked(CountBody, saved)
        case "chat":
            return _checked(ChatBody, saved | {"chat": saved_chat(_checked(dict[str, Any], saved.get("chat")))})
    return Body()


def _packed(recordings: list[Recording] | list[ChatRecording]) -> str:
    data = json.dumps([vars(each) for each in recordings], ensure_ascii=False, separators=(",", ":")).encode()
    return base64.urlsafe_b64encode(zlib.compress(data, 3)).decode()


def _unpacked(packed: str) -> object:
    return from_json(inflate(packed, MAX_UNPACKED_BASELINE_BYTES, "baseline")) if packed else []


def unpack_chats(packed: str) -> list[ChatRecording]:
    recordings = _checked(list[ChatRecording], _unpacked(packed))
    for recording in recordings:
        saved_chat(recording.chat | {"chat_template": recording.template})  # which refuses what is too large
    return recordings


def unpack_baseline(packed: str) -> list[Recording]:
    baseline = [Recording(**vars(saved)) for saved in _checked(list[_SavedRecording], _unpacked(packed))]
    for recording in baseline:
        check_text("".join(recording.texts))
        if len(recording.texts) != len(recording.ids):
            raise ValueError("its texts and ids differ in number")
    return baseline

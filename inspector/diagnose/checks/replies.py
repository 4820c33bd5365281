"""Check the way back. A client decodes a reply with its special tokens skipped, and up to a stop string."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from inspector.diagnose.checks.detector import CannotRun, Detector, NotApplicable, on_a_chat
from inspector.diagnose.side_run import SideRun
from inspector.diagnose.turn_markers import stop_pieces, turn_markers
from inspector.model.chat import REASONING_FIELDS, calls_of
from inspector.model.findings import Facts, Finding, Words
from inspector.model.roles import OLLAMA, Named
from inspector.model.text import shared_start
from inspector.model.wording import each_of, quoted, token_names

# Not a language code, such as en_XX.
_WORD = re.compile(r"(?![a-z]{2,3}_[A-Z])[ ▁]?[^\W\d_][-\w' .+#]*(?:[^\W_]|[+#])")
_TAG = re.compile(r"</?(\w+)>")
_ROLES = {"bos", "eos", "eot", "pad", "unk", "cls", "sep", "mask"}


@dataclass(frozen=True)
class HiddenOutput(Facts):
    code = "hidden-output"
    kind: Literal["word", "tag"]
    tokens: list[Named]
    is_gguf: bool

    def words(self, sides: Sequence[int]) -> Words:
        what = "an ordinary word" if self.kind == "word" else "part of a reply"
        each, them = ("that", "it") if len(self.tokens) == 1 else ("each", "them")
        edit = (
            f"Give {them} the type USER_DEFINED in tokenizer.ggml.token_type"
            if self.is_gguf
            else f"Add {them} with add_tokens, or set special to false for {them} in each file"
        )
        return (
            f"{each_of(sides)} flags {token_names(self.tokens)} as special, though {each} is "
            f"{what}. A client that skips special tokens, as most do, never sees {them}.",
            f"{edit}; no id changes. Or have clients keep special tokens.",
        )


def _is_ollama(run: SideRun) -> bool:
    return bool(run.setup.roles and OLLAMA in run.setup.roles.stops)


def _skipped(run: SideRun) -> dict[int, str]:
    """The special tokens that have no role, by id."""
    if not run.side.has_vocabulary:
        raise NotApplicable("it doesn't say which tokens are special")
    if _is_ollama(run):
        raise NotApplicable("Ollama keeps special tokens in a reply")
    stops = stop_pieces(run)
    special = (each for each in run.side.load().special_tokens if each.flags[0] == "special")
    return {each.id: each.piece for each in special if _ROLES.isdisjoint(each.flags) and each.piece not in stops}


def _facts(run: SideRun, kind: Literal["word", "tag"], pieces: dict[int, str]) -> HiddenOutput:
    is_gguf = any("control" in token.flags for token in run.side.load().special_tokens)
    return HiddenOutput(kind, [Named(*each) for each in pieces.items()], is_gguf)


def special_words(run: SideRun) -> Iterator[Finding]:
    """In the whole vocabulary."""
    if words := {key: piece for key, piece in _skipped(run).items() if _WORD.fullmatch(piece)}:
        yield _facts(run, "word", words).finding([run.index], count=len(words), kind="word")


def hidden_in_replies(run: SideRun) -> list[int]:
    """The places of the special words and tags that the replies' own text holds."""
    assert run.chat
    skipped = _skipped(run) if run.side.has_vocabulary and not _is_ollama(run) else {}
    closed = {piece[2:-1] for piece in skipped.values() if piece.startswith("</")}
    hidden = [
        key
        for key, piece in skipped.items()
        if key in run.tokens.entries
        and (_WORD.fullmatch(piece) or ((tag := _TAG.fullmatch(piece)) and tag[1] in closed))
    ]
    is_hidden, messages = np.isin(run.tokens.ids, hidden), run.chat.chat.messages
    replies = (tokens for message, tokens in run.chat.contents if messages[message]["role"] == "assistant")
    return [at for first, last in replies for at in (first + np.flatnonzero(is_hidden[first:last])).tolist()]


def _written_in_replies(run: SideRun) -> dict[int, str]:
    """The special tokens that the template writes inside a reply, around a call or reasoning."""
    assert run.chat
    chat, skipped = run.chat.chat, _skipped(run)
    if not run.chat.render or not skipped or not (markers := turn_markers(run)):
        return {}
    replies = {at: each for at, each in enumerate(chat.messages) if at and each["role"] == "assistant"}
    with_calls = [at for at, each in replies.items() if calls_of(each)]
    with_reasoning = [at for at, each in replies.items() if any(map(each.get, REASONING_FIELDS))]
    written = set[str]()
    for at in {*with_calls[:1], *with_reasoning[:1]}:
        prompt, whole = run.chat.render([chat.first(at, add_generation_prompt=True), chat.first(at + 1)])
        if prompt and whole:
            # A template may also rewrite what came before the reply.
            start = whole.rfind(markers.reply_opener) if markers.reply_opener and not whole.startswith(prompt) else 0
            written |= {*markers.pattern.findall(whole, max(start, shared_start(prompt, whole)))}
    return {key: piece for key, piece in skipped.items() if piece in written and piece not in markers.all}


def hidden_output(run: SideRun) -> Iterator[Finding]:
    assert run.chat
    if run.chat.chat.decoding.get("skip_special_tokens") is False:
        raise NotApplicable("the request keeps special tokens")
    written, places = _written_in_replies(run), hidden_in_replies(run)
    typed = {int(run.tokens.ids[at]): run.entries[at].piece for at in places}
    for kind in ("word", "tag"):
        if found := {key: piece for key, piece in typed.items() if bool(_WORD.fullmatch(piece)) == (kind == "word")}:
            first = next(at for at in places if run.tokens.ids[at] in found)
            yield _facts(run, kind, found).finding([run.index], "error", span=run.span_of(first), kind=kind)
    # A server's own parser of calls may ask for these, so the model need not be wrong.
    if tags := {key: piece for key, piece in written.items() if key not in typed}:
        yield _facts(run, "tag", tags).finding([run.index], kind="tag")


def all_hidden_tags(findings: Sequence[Finding]) -> list[Finding]:
    """One warning in place of those that several chats gave the same sides."""
    joined: dict[tuple[int, ...], Finding] = {}
    for found in findings:
        first = joined.setdefault(tuple(found.sides), found)
        assert isinstance(first.facts, HiddenOutput) and isinstance(found.facts, HiddenOutput)
        facts = replace(first.facts, tokens=list(dict.fromkeys(first.facts.tokens + found.facts.tokens)))
        joined[tuple(found.sides)] = replace(first, facts=facts, severity="warning").about(found.sides)
    return list(joined.values())


@dataclass(frozen=True)
class NeverMatches(Facts):
    code = "stop-string"
    stop: str
    token: Named | None  # the special token in it
    seen: str  # what is left of it in the text that a server searches
    stops_anyway: bool = False

    def words(self, sides: Sequence[int]) -> Words:
        opening = f"The stop string {quoted(self.stop)} can't match"
        if not self.token:
            return (
                f"{opening}: {each_of(sides) if sides else 'the tokenizer'} gives it back as {quoted(self.seen)}.",
                "Give the stop string as the tokenizer decodes it.",
            )
        message = f"{opening}: {token_names([self.token])} is special, and a server searches the text without those."
        if self.stops_anyway:
            return f"{message} Generation stops on that token all the same.", None
        return message, (
            f'For vLLM, send "stop_token_ids": [{self.token.id}] or "skip_special_tokens": false. For llama-server, '
            "list the token in preserved_tokens."
        )


def stop_string(run: SideRun) -> Iterator[Finding]:
    assert run.chat
    chat, roles = run.chat.chat, run.setup.roles
    if not run.side.has_vocabulary:
        raise NotApplicable("it doesn't say which tokens are special")
    run.seen["stop-string"] = "with the request's stop strings"
    for stop in chat.stop_strings:
        # The letters keep a decoder from trimming the string's own spaces.
        if not (alone := run.on(f"a{stop}a" if stop != stop.strip() else stop)):
            raise CannotRun("it gave no tokens for a stop string")
        special = [Named(key, entry.piece) for key, entry in alone.tokens.entries.items() if entry.kind == "special"]
        is_a_part = not special and bool(re.search(r"<\||\|>", stop))  # such as "<|im_end"
        if is_a_part:
            holders = (
                each for each in run.side.load().special_tokens if each.flags[0] == "special" and stop in each.piece
            )
            special = [Named(each.id, each.piece) for each in sorted(holders, key=lambda each: "eos" not in each.flags)]
        if hidden := [each for each in special if not _is_kept(each, run)]:
            stop_ids = [{each.id for each in tokens} for tokens in (roles.stops.values() if roles else ())]
            asked = chat.decoding.get("stop_token_ids") or ()
            stops = hidden[0].id in asked or (bool(stop_ids) and all(hidden[0].id in ids for ids in stop_ids))
            facts = NeverMatches(stop, hidden[0], "", stops)
            yield facts.finding([run.index], "info" if stops else "warning" if is_a_part else "error", kind="special")
        elif not special and (seen := alone.result.decoded) is not None and stop not in seen:
            seen = seen.removeprefix("a").removesuffix("a") if stop != stop.strip() else seen
            yield NeverMatches(stop, None, seen).finding([run.index], kind="changed")


def is_stop_of_the_request(token: Named, run: SideRun) -> bool:
    assert run.chat
    chat = run.chat.chat
    is_a_string = token.piece in chat.stop_strings and _is_kept(token, run)
    return is_a_string or token.id in (chat.decoding.get("stop_token_ids") or ())


def _is_kept(token: Named, run: SideRun) -> bool:
    assert run.chat
    decoding = run.chat.chat.decoding
    keeps_all = decoding.get("skip_special_tokens") is False or _is_ollama(run)
    return keeps_all or token.piece in (decoding.get("preserved_tokens") or ())


DETECTORS = [
    Detector("hidden-output", hidden_output, on_a_chat),
    Detector("stop-string", stop_string, lambda run: bool(run.chat and run.chat.chat.stop_strings)),
]

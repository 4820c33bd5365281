"""Check that a model will stop at the end of a reply, and that its padding can be told from that end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from inspector.diagnose.checks.detector import CannotRun, Detector, NotApplicable, has_own_template
from inspector.diagnose.checks.replies import is_stop_of_the_request
from inspector.diagnose.checks.turn_structure import missing_markers
from inspector.diagnose.side_run import SideRun
from inspector.diagnose.turn_markers import NEXT, REPLY, probe
from inspector.model.findings import Facts, Finding, Words
from inspector.model.roles import CONVERTED, OLLAMA, Named, looks_like_marker
from inspector.model.wording import each_of, joined, quoted, token_names


@dataclass(frozen=True)
class DoesNotStop(Facts):
    code = "stop-token"
    ending: list[Named]  # the markers that its template writes after a reply
    stops: list[tuple[str, list[Named]]]  # each runtime that would go on, with what it stops on
    end_token: Named | None
    following: str  # the text that its template writes after a reply
    stop_file: str | None = None

    def words(self, sides: Sequence[int]) -> Words:
        who = each_of(sides)
        if not self.ending:
            return (
                f"{who} has a template that ends a reply with no marker, so a model trained on it never learns to "
                f"stop. After a reply it writes "
                f"{f'only the ordinary text {quoted(self.following)}' if self.following else 'nothing'}.",
                "Make the template write the end token after each assistant message.",
            )
        runtimes = "; ".join(f"{runtime} stops on {token_names(tokens)}" for runtime, tokens in self.stops)
        marker, names = self.ending[0], {runtime for runtime, _ in self.stops}
        fixes = []
        if names & {"transformers", "vLLM"} and self.stop_file:
            fixes.append(f"add {marker.id} to eos_token_id in {self.stop_file}")
        if names & {"vLLM", CONVERTED} and marker != self.end_token:
            fixes.append(f"set eos_token to {token_names([marker])} in tokenizer_config.json")
        if "llama.cpp" in names:
            fixes.append(f"set tokenizer.ggml.eot_token_id to {marker.id}")
        if OLLAMA in names:
            fixes.append(f"add PARAMETER stop {quoted(marker.piece or '')} to the Modelfile")
        fix = joined(fixes or ["make the template end a reply with the end token"])
        return (
            f"{who} ends a reply with {token_names(self.ending)}, and generation would go on past that: {runtimes}.",
            f"{fix[0].upper()}{fix[1:]}.",
        )


def _reply_ending(run: SideRun) -> tuple[list[Named], str]:
    """The markers and the text that end a reply. Some templates end one only with the next turn's opening marker."""
    assert run.chat and run.chat.render
    chat = probe(run.chat.chat, run.chat.render)
    texts = run.chat.render([chat.first(2), chat])
    if not texts[0] or REPLY not in texts[0]:
        raise CannotRun("its template does not render a plain reply")
    closing, between = (_markers_after_reply(run, (text or "").partition(NEXT)[0]) for text in texts)
    if run.side.takes_only_prompts and texts[1]:  # it leaves a last reply open
        return between, texts[1].partition(NEXT)[0].rpartition(REPLY)[2]
    stop_ids = run.setup.roles.stop_ids if run.setup.roles else set()
    if closing and closing[:1] == between[:1]:
        # A model can't know that a reply is the last, so what only follows the whole chat does not end it.
        closing = [marker for marker in between if marker in closing or marker.id in stop_ids]
    return closing or [marker for marker in between[:1] if marker.id in stop_ids], texts[0].rpartition(REPLY)[2]


def _markers_after_reply(run: SideRun, text: str) -> list[Named]:
    """A token that generation stops on counts as a marker, even if it is ordinary text."""
    if REPLY not in text or (tokens := run.tokens_for(text)) is None:
        return []
    stop_ids = run.setup.roles.stop_ids if run.setup.roles else set()
    end = len(text[: text.rindex(REPLY) + len(REPLY)].encode())
    after = (
        (token_id, tokens.entries[token_id]) for token_id in tokens.ids[np.flatnonzero(tokens.ends > end)].tolist()
    )
    return [
        Named(token_id, entry.piece)
        for token_id, entry in after
        if entry.kind == "special" or token_id in stop_ids or (entry.kind == "added" and looks_like_marker(entry.piece))
    ]


def stop_token(run: SideRun) -> Iterator[Finding]:
    if not (roles := run.setup.roles):
        raise NotApplicable("it has no files that say where generation stops")
    if (missing := missing_markers(run)) and missing.keeps_going:
        return  # that is the finding, and no stop id would mend it
    ending, following = _reply_ending(run)
    if strings := [each.piece for each in roles.stops.get(OLLAMA, ()) if each.piece and each.piece in following]:
        run.seen["stop-token"] = f"on {quoted(min(strings, key=following.index))}, by the rules of {OLLAMA}"
        return
    if asked := [marker for marker in ending if is_stop_of_the_request(marker, run)]:
        run.seen["stop-token"] = f"on {token_names(asked[:1])}, as the request asks"
        return
    ids = {marker.id for marker in ending}
    going_on = [(name, tokens) for name, tokens in roles.stops.items() if ids.isdisjoint(each.id for each in tokens)]
    runtimes = (name.partition(",")[0] for name in roles.stops if name not in dict(going_on))
    run.seen["stop-token"] = f"on {token_names(ending[:1])}, by the rules of {joined(runtimes)}"
    if going_on:
        names = [name for name, _ in going_on]
        facts = DoesNotStop(ending, going_on, roles.tokens.get("eos"), following, roles.stop_file)
        is_seen = not ending or not roles.is_folder  # llama.cpp says where it stops, and no other runtime is run
        yield facts.finding(
            [run.index], "warning" if names == [CONVERTED] else "error", "observed" if is_seen else "inferred"
        )


@dataclass(frozen=True)
class BadPadding(Facts):
    code = "pad-token"
    token: Named
    fault: Literal["end", "text", "beyond"]

    def words(self, sides: Sequence[int]) -> Words:
        pads = f"{each_of(sides)} pads with {token_names([self.token])}"
        fix = "Set pad_token to a special token that no text holds, such as a reserved one."
        match self.fault:
            case "end":
                return (
                    f"{pads}, which is also its end token. A collator that masks padding by its id masks the end too, "
                    "and the model then never learns to stop.",
                    "Mask padding by the attention mask, or pad with another token.",
                )
            case "text":
                return f"{pads}, which is ordinary text. Masking padding by its id also masks that text.", fix
        return f"{pads}, which is past the model's vocabulary, so a padded batch can't be embedded.", fix


def pad_token(run: SideRun) -> Iterator[Finding]:
    roles = run.setup.roles
    if not roles or not (pad := roles.tokens.get("pad")):
        raise NotApplicable("it has no padding token")
    is_end = pad == roles.tokens.get("eos")
    run.seen["pad-token"] = f"with {token_names([pad])}" + (", which is also its end token" if is_end else "")
    size = run.setup.model_size
    if pad.id is None or pad.piece is None or (size and pad.id >= size):
        yield BadPadding(pad, "beyond").finding([run.index], kind="beyond")
    elif is_end:
        yield BadPadding(pad, "end").finding([run.index], "info", kind="end")
    elif not looks_like_marker(pad.piece) and _is_in_ordinary_text(run, pad):
        yield BadPadding(pad, "text").finding([run.index], kind="text")


def _is_in_ordinary_text(run: SideRun, token: Named) -> bool:
    """Whether the model itself gives the token, with no special token parsed."""
    text = run.notation.read(token.piece or "").data.decode(errors="replace")
    return any(token.id in (run.ids_for(each, parse=False) or ()) for each in (text, f"a{text}", f"a {text}"))


DETECTORS = [
    Detector("stop-token", stop_token, has_own_template),
    Detector("pad-token", pad_token, lambda run: bool(run.chat and run.setup.roles)),
]

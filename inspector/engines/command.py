"""A tokenizer in any language: a program that answers each line of JSON with a line of JSON. See docs/ports.md."""

import json
import os
import shlex
from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple

from inspector.engines.adapting import added_around, flat
from inspector.engines.base import Engine
from inspector.engines.entry import EngineEntry, Plan
from inspector.engines.line_program import LineProgram
from inspector.engines.scripting import Call, Code
from inspector.model.encoding import Encoding
from inspector.model.errors import Crashed, Declined, InspectorError, encodable

_EXPECTED = 'It should answer each line with one line such as {"ids": [1, 2]}, and write all else to stderr.'
# Answers carry no number. So this text ends every batch, and its known ids show that none was added or lost.
_CHECK_TEXT = "In step, 1 2 3."


class Answer(NamedTuple):
    ids: Sequence[int]
    fields: dict[str, Any]


def _request(text: str, add_special: bool, parse_special: bool) -> bytes:
    # All but ASCII is escaped, since some languages also end a line at U+2028 or U+0085.
    return b'{"text": %s, "add_special": %s, "parse_special": %s}\n' % (
        json.dumps(text).encode(),
        b"true" if add_special else b"false",
        b"true" if parse_special else b"false",
    )


class CommandEngine(Engine):
    library = "command"
    has_decoder = False  # it may decode the ids that it gave, but it can't be asked about others
    takes_large_batches = True

    def __init__(self, arguments: list[str]) -> None:
        super().__init__()
        self._program = LineProgram(arguments, _EXPECTED)
        self._check = _request(_CHECK_TEXT, False, True)
        first = self._program.exchange([self._check], self._read)[0]
        if isinstance(first, Declined):
            raise self._program.failure(f"It refused a plain text. {first}")
        self._check_ids = first.ids
        ignored = str(first.fields.get("ignores"))
        self.ignored_switches = tuple(name for name in ("add_special", "parse_special") if name in ignored)
        self.notes += [f"It says that it ignores {name}." for name in self.ignored_switches]

    def _read(self, line: bytes) -> Answer | Declined:
        try:
            fields = json.loads(line.decode())
            if fields.get("error") is not None:
                return Declined(f"It answered with an error: {str(fields['error'])[:400].rstrip('.')}.")
            if isinstance(fields["ids"], list):
                return Answer(array("q", fields["ids"]), fields)
        except (ValueError, AttributeError, KeyError, TypeError, OverflowError, RecursionError):
            pass
        raise self._program.failure(f"It printed {line[:200].decode(errors='replace')!r}.")

    def _ask(self, requests: list[bytes]) -> list[Answer | Declined]:
        *answers, last = self._program.exchange([*requests, self._check], self._read)
        if isinstance(last, Declined) or last.ids != self._check_ids:
            raise self._program.failure("It answered out of step, or its ids depend on the texts that came before.")
        return answers

    def encode(self, text: str, add_special: bool, parse_special: bool) -> Encoding:
        answers = _all_given(self._ask([_request(text, add, parse_special) for add in sorted({False, add_special})]))
        ids, fields = answers[-1]
        decoded = fields.get("decoded")
        if not isinstance(decoded, str | None):
            raise self._program.failure("Its decoded is not a string.")
        return Encoding(
            list(ids),
            reported=self._offsets(fields.get("offsets"), len(ids)),
            inserted=added_around(ids, answers[0].ids) if add_special else None,
            decoded=decoded and encodable(decoded),
        )

    def _offsets(self, offsets: Any, tokens: int) -> Sequence[int] | None:
        if offsets is None:
            return None
        try:
            if len(offsets) == tokens:
                return flat((start, end) for start, end in (span or (-1, -1) for span in offsets))
        except (TypeError, ValueError, OverflowError):
            pass
        raise self._program.failure("Its offsets are not one [start, end] for each id, counted in code points.")

    def encode_many(self, texts: list[str], add_special: bool, parse_special: bool) -> list[list[int]]:
        answers = self._ask([_request(text, add_special, parse_special) for text in texts])
        return [answer.fields["ids"] for answer in _all_given(answers)]

    def encode_each(self, texts: list[str], add_special: bool, parse_special: bool) -> list[bytes | Crashed]:
        answers = self._ask([_request(text, add_special, parse_special) for text in texts])
        return [answer if isinstance(answer, Declined) else array("q", answer.ids).tobytes() for answer in answers]


def _all_given(answers: list[Answer | Declined]) -> list[Answer]:
    given = []
    for answer in answers:
        if isinstance(answer, Declined):
            raise answer
        given.append(answer)
    return given


def arguments_of(source: str) -> list[str]:
    """Split a command as a shell would. Nothing but a leading ~ is expanded."""
    try:
        return [os.path.expanduser(word) for word in shlex.split(source)]  # noqa: PTH111 (it never raises)
    except ValueError:
        raise InspectorError("The command leaves a quote open, or ends with a backslash. Type it again.") from None


def load(plan: Plan) -> Engine:
    plan.checked_options()
    return CommandEngine(arguments_of(plan.source))


def watched_path(source: str) -> str:
    """The first argument that is a file, such as a script, or else the program."""
    try:
        program, *others = arguments_of(source)
    except InspectorError:
        return ""
    files = (word for word in (*others, program) if os.path.isfile(word))  # noqa: PTH113 (it never raises)
    return next(map(os.path.abspath, files), "")


def script(call: Call) -> Code | None:
    try:
        arguments = shlex.split(call.spec.source)
    except ValueError:
        return None
    lines = [
        "import json, os, subprocess",
        f"request = {{'text': text, 'add_special': {call.add_special}, 'parse_special': {call.parse_special}}}",
        f"command = [os.path.expanduser(word) for word in {arguments!a}]",
        "program = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding='utf-8')",
        "print(json.dumps(request), file=program.stdin, flush=True)",
        "line = program.stdout.readline()",
        "program.kill()",
        "answer = json.loads(line)",
        "if answer.get('error') is not None:",
        "    raise RuntimeError(answer['error'])",
        "ids = answer['ids']",
    ]
    return Code(lines, {"decoded": "answer.get('decoded')", "offsets": "answer.get('offsets')"})


ENTRY = EngineEntry(
    "command", load, risk="run a program", runs_users_code=True, script=script, watched_path=watched_path
)

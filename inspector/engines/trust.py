"""What a side may do. A link is someone else's input, and a shared app's visitors are all someone else."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from inspector.engines.libraries.hf_transformers import HARMLESS_OPTIONS
from inspector.model.errors import InspectorError, NeedsTrust
from inspector.model.spec import SIDE_OPTIONS, Spec

_HARMLESS = {*SIDE_OPTIONS, *HARMLESS_OPTIONS, "preset", "pattern", "special", "add_bos", "add_eos", "pre", "model"}


@dataclass(frozen=True)
class Access:
    trusted: bool = True  # this user wrote the spec, or said yes to it
    shared: bool = False
    uploads: Mapping[str, Path] = field(default_factory=dict)  # this user's alone

    def check(self, spec: Spec, *, reads_path: bool) -> None:
        """Raise unless the side may load. Nothing is read, fetched or started before this passes."""
        if not (risks := _risks(spec, reads_path)):
            return
        would = f"This side would {' and '.join(risks)}"
        if self.shared:
            raise InspectorError(
                f"{would}, which a shared app refuses. Use a Hub id or an upload, or run the app on your own machine."
            )
        if not self.trusted:
            raise NeedsTrust(f"{would}. Allow it only if you trust the sender.")


def _risks(spec: Spec, reads_path: bool) -> list[str]:
    risks = []
    if spec.engine == "python":
        risks.append("run Python code")
    elif reads_path:
        risks.append("read a local path")
    if spec.engine == "server":
        risks.append("send the text, and any API key that is set, to a server")
    if spec.version:
        risks.append("install a package")
    for key, value in spec.options:
        if key == "trust_remote_code":
            risks += ["run the model's own code"] if value else []
        elif key not in _HARMLESS:
            risks.append(f"pass {key} to the loader")
    return risks

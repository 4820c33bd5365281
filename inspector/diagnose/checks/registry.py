"""Every check. Each module named here lists its own in `CHECKS`. Findings of equal severity come in this order."""

from importlib import import_module

from inspector.diagnose.checks.check import Check

_MODULES = [
    "inspector.diagnose.checks.configuration",
    "inspector.diagnose.checks.stopping",
    "inspector.diagnose.checks.loss_mask",
    "inspector.diagnose.checks.dropped_content",
    "inspector.diagnose.checks.history",
    "inspector.diagnose.checks.text_lost",
    "inspector.diagnose.checks.offsets",
    "inspector.diagnose.checks.markers",
    "inspector.diagnose.checks.joins",
    "inspector.diagnose.checks.round_trip",
]
CHECKS: list[Check] = [check for module in map(import_module, _MODULES) for check in module.CHECKS]

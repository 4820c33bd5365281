"""Every detector. Each module named here lists its own in `DETECTORS`."""

from importlib import import_module

from inspector.diagnose.checks.detector import Detector

_MODULES = [
    "inspector.diagnose.checks.configuration",
    "inspector.diagnose.checks.stopping",
    "inspector.diagnose.checks.loss_mask",
    "inspector.diagnose.checks.dropped_content",
    "inspector.diagnose.checks.mangled_content",
    "inspector.diagnose.checks.turn_structure",
    "inspector.diagnose.checks.replies",
    "inspector.diagnose.checks.history",
    "inspector.diagnose.checks.text_lost",
    "inspector.diagnose.checks.length",
    "inspector.diagnose.checks.offsets",
    "inspector.diagnose.checks.markers",
    "inspector.diagnose.checks.joins",
    "inspector.diagnose.checks.round_trip",
]
DETECTORS: list[Detector] = [each for module in map(import_module, _MODULES) for each in module.DETECTORS]

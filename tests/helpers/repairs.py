"""Break a file, and have it mended."""

import json

import inspector


def mended(sides, target, **options):
    report = inspector.fix(sides, save=target, **options)
    assert report.saved, report.verdict
    return report


def edit_json(path, **values):
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | values))

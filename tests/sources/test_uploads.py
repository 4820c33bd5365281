import io
import zipfile

import pytest

from inspector import InspectorError
from inspector.sources import uploads
from inspector.sources.uploads import Uploads


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        for name, data in files:
            archive.writestr(name, data)
    return packed.getvalue()


@pytest.mark.parametrize("folder", ["", "model/", "../"])
def test_a_zip_is_the_same_upload_as_its_files(folder):
    files, saved = [("vocab.json", b"{}"), ("merges.txt", b"")], Uploads()
    name = saved.add([("a.zip", zipped([(folder + name, data) for name, data in [*files, ("deeper/x", b"")]]))])
    assert name == Uploads().add(files)
    assert sorted(path.name for path in saved.paths[name].iterdir()) == ["merges.txt", "vocab.json"]


@pytest.mark.parametrize(
    "data", [b"PK", zipped([]), zipped([("a", b"")], zipfile.ZIP_BZIP2), zipped([("a", b"x" * 101)])], ids=len
)
def test_a_zip_that_is_damaged_or_too_large_is_refused(monkeypatch, data):
    monkeypatch.setattr(uploads, "MAX_TOKENIZER_BYTES", 100)
    with pytest.raises(InspectorError, match="zip"):
        Uploads().add([("a.zip", data)])

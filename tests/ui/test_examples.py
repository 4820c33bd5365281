import pytest

from inspector.engines.resolving import SAMPLES
from inspector.ui.examples import EXAMPLES
from scripts import train_samples
from tests.helpers.support import replayed


@pytest.mark.slow
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.title)
def test_an_example_shows_what_it_claims_even_in_a_shared_app(example, request):
    if example.needs_hub:
        request.getfixturevalue("gpt2")
    case = example.case
    _, report = replayed(case, shared=True)
    assert [side.error for side in report.sides] == [None] * len(case.specs)
    assert example.needs_hub == any(side.commit for side in report.sides)
    assert example.code in [finding.code for finding in report.findings if finding.severity != "info"]
    assert "unexplained" not in [finding.code for finding in report.findings]


def test_the_samples_are_what_the_script_trains(tmp_path, monkeypatch):
    monkeypatch.setattr(train_samples, "SAMPLES", tmp_path)
    train_samples.main()
    trained, shipped = ({path.name: path.read_bytes() for path in folder.iterdir()} for folder in (tmp_path, SAMPLES))
    assert trained == shipped

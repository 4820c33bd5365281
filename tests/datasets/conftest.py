import pytest

from inspector.datasets.files import Corpus, survey


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")

    def write(name, content, **options):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(survey(Corpus({name: str(folder / name)}, **options)))

    return write

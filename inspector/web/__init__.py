"""All JavaScript and CSS. `npm run build` compiles it to `bundles/`, which is committed so users need no Node."""

from importlib.resources import files


def asset(path: str) -> str:
    return (files(__name__) / path).read_text("utf-8")

"""The memory and time to read a link just under the size limit: `python -m benchmarks.link`."""

import base64
import json
import time
import tracemalloc
import zlib

import inspector
from inspector.formats.link import read_link
from inspector.model.limits import MAX_UNPACKED_LINK_BYTES

SIDES = ["tokenizers:openai-community/gpt2", "tiktoken:openai-community/gpt2"] * 2
ROOM = MAX_UNPACKED_LINK_BYTES - 1_000


def made_up(**fields):
    case = json.dumps({"text": "", "settings": {}, "sides": []} | fields, separators=(",", ":"))
    return f"/#v1.{base64.urlsafe_b64encode(zlib.compress(case.encode())).decode()}"


def one_side(**columns):
    seen = {name: [] for name in ("ids", "kinds", "gaps", "stretches", "inexact", "faults")}
    seen |= {"entries": {0: ["", ""]}, "slips": None, "decoded": None} | columns
    return made_up(sides=[{"spec": "./absent", "seen": seen}])


def links():
    real = inspector.compare(SIDES, " a" * 880_000)
    yield "A real link, with four sides", real.link()
    zeros = [0] * (ROOM // 12)
    columns = dict.fromkeys(("ids", "kinds", "gaps", "stretches", "inexact", "faults"), zeros)
    yield "As many tokens as fit", one_side(**columns)
    yield "One column that fills it", one_side(ids=[1000] * (ROOM // 5))
    yield "Numbers in a field that no release has", made_up(other=[1000] * (ROOM // 5))


def attempt(link):
    try:
        return f"opened, with {sum(len(side.tokens) for side in read_link(link).seen):,} tokens"
    except inspector.InspectorError:
        return "refused"


def main():
    for name, link in links():
        size = len(zlib.decompress(base64.urlsafe_b64decode(link.partition("#v1.")[2] + "==")))
        start = time.perf_counter()
        outcome, seconds = attempt(link), time.perf_counter() - start
        tracemalloc.start()
        attempt(link)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{name}, {size / 2**20:.0f} MB unpacked: {outcome}, in {seconds:.1f} s and {peak / 2**20:.0f} MB")


if __name__ == "__main__":
    main()

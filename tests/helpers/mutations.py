"""Hypothesis strategies that damage a valid sample."""

import copy
import json

from hypothesis import strategies as st

_NUMBERS = [0, 1, -1, 2, 12, 255, 10**6, 2**31, 2**32 - 1, 2**32, 2**63 - 1, -(2**63), 2**64, 10**30]
_TEXTS = ["", " ", "x", "ff", "é🦊", "\0", "\x1b[2J", "=1+1", "inserted", "crashed", "offsets", "segmentation", "ids:1"]
_ANY = st.sampled_from([None, True, 0.5, float("nan"), [], {}, [[]], [0, 0], [9, 1], "\ud800", *_NUMBERS, *_TEXTS])


@st.composite
def damaged(draw, sample, fragments=()):
    """Bytes or text with a few stretches cut out, repeated or overwritten."""
    noise = st.binary(max_size=8) if isinstance(sample, bytes) else st.text(max_size=4)
    noise = st.sampled_from(fragments) | noise if fragments else noise
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(sample)))
        new = draw(noise)
        head, tail = sample[:start], sample[start:]
        ways = [head + new + tail, head + new + tail[len(new) :], head + tail[1:], head + tail[:9] + tail, head]
        sample = ways[draw(st.integers(0, len(ways) - 1))]
    return sample


@st.composite
def restructured(draw, sample):
    """JSON with a value or two changed, dropped or repeated. Most keep their type, to get past the first checks."""
    root = [copy.deepcopy(sample)]
    for _ in range(draw(st.integers(1, 2))):
        places = draw(st.sampled_from(list(_places(root, 0, (), {}).values())))
        parent, key = draw(st.sampled_from(places))
        way = draw(st.sampled_from(["alike", "alike", "alike", "any", "drop", "repeat"]))
        if way == "drop" and parent is not root:
            del parent[key]
        elif way == "repeat" and isinstance(parent, list):
            parent.insert(key, copy.deepcopy(parent[key]))
        else:
            parent[key] = copy.deepcopy(draw(_alike(parent[key]) if way == "alike" else _ANY))
    return json.dumps(root[0]).encode()


def _places(parent, key, field, found):
    """Grouped by field, so that a long column doesn't crowd out the rest."""
    found.setdefault(field, []).append((parent, key))
    value = parent[key]
    for inner in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        _places(value, inner, (*field, "*" if str(inner).isdigit() else inner), found)
    return found


def _alike(value):
    if isinstance(value, bool):
        return st.just(not value)
    if isinstance(value, int):
        return st.sampled_from([value + 1, value - 1, *_NUMBERS])
    if isinstance(value, list):
        return st.sampled_from([[], value[::-1], value[:1], value * 2])
    return st.sampled_from([value[:-1], value * 2, *_TEXTS]) if isinstance(value, str) else _ANY

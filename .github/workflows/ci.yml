name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm # .ci/run installs Debian's Chromium and Firefox
    timeout-minutes: 75
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: actions/cache@v4 # saves compiling llama-cpp-python again
        with:
          path: ~/.cache/pip
          key: pip-${{ hashFiles('pyproject.toml', 'requirements.txt') }}
      - run: .ci/run

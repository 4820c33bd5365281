PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: run test test-all lint benchmark requirements

run: .venv/installed
	$(BIN)/tokinspect serve $(FLAGS)

test: .venv/installed-test
	$(PYTEST) -m "not slow" $(FLAGS)

test-all: .venv/installed-test node_modules
	$(PYTEST) -m "not crates" $(FLAGS)

lint: .venv/installed-lint node_modules
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

benchmark: .venv/installed-test
	for name in page first_paint start scaling memory link visitors audit causes fix command vocabulary scan count training; do $(BIN)/python -m benchmarks.$$name || exit; done
	test -z "$(TEMPLATES)" || $(BIN)/python -m benchmarks.templates "$(TEMPLATES)"

requirements: .venv/installed
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make requirements" pyproject.toml -o requirements.txt

.venv/installed: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Name one: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -r requirements.txt -e .
	$(BIN)/python -m compileall -q inspector  # pip does this for all but an editable install
	touch $@

# One extra from pyproject.toml, such as .venv/installed-gguf.
.venv/installed-%: .venv/installed
	$(BIN)/pip install -c requirements.txt -e ".[$*]"
	touch $@

# TRL and the CPU build of torch, apart from the rest, since transformers acts otherwise where torch is installed.
.venv/trl/installed: .venv/installed
	$(BIN)/python -m venv .venv/trl
	$(BIN)/python -c 'import site; print(f"import site; site.addsitedir({site.getsitepackages()[0]!r})")' \
		> "$$(.venv/trl/bin/python -c 'import site; print(site.getsitepackages()[0])')/project.pth"
	.venv/trl/bin/pip install -c requirements.txt torch==2.13.0 trl==1.21.0
	touch $@

# vLLM with the CPU build of torch, which is enough to render requests. Its wheel asks for CUDA's libraries too.
ACCELERATED := torch|numba|nv|flashinfer|apache-tvm|tilelang|fastsafetensors|instanttensor|quack|tokenspeed|humming|PyNv
.venv/vllm/installed: .venv/installed
	$(BIN)/python -m venv .venv/vllm
	.venv/vllm/bin/pip install --no-compile --no-deps vllm==0.36.0 compressed-tensors==0.20.1
	sed -n 's/^Requires-Dist: //p' .venv/vllm/lib/*/site-packages/vllm-*.dist-info/METADATA \
		| grep -Ev 'extra ==|^(compressed-tensors|$(ACCELERATED))' > .venv/vllm/requirements.txt
	.venv/vllm/bin/pip install --no-compile --no-warn-conflicts torch==2.13.0 loguru -r .venv/vllm/requirements.txt
	touch $@

node_modules: package.json
	npm install --no-audit --no-fund
	touch $@

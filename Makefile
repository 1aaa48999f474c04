PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
KERNELS := $(shell find fastsgd/_kernels -name '*.pyx' -o -name '*.px[di]' -o -name '*.h')

.PHONY: demo test lint sanitize fuzz installs bench clean

demo: $(VENV)/.built
	$(BIN)/fastsgd demo

test: $(VENV)/.dev
	$(BIN)/python -m pytest

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(abspath $(BIN)):$$PATH" cython-lint $(filter-out %.h,$(KERNELS))
	$(BIN)/mypy

sanitize: $(VENV)/.dev
	ci/sanitized $(abspath $(BIN))/python -m pytest --capture=sys

# make fuzz TARGET=svmlight|model [DURATION=seconds]. Needs Clang.
fuzz: $(VENV)/.dev
	$(BIN)/python -m pip install --quiet atheris
	CC=clang CXX=clang++ MORE_FLAGS="-fsanitize=fuzzer-no-link -fno-sanitize=function,vptr" \
	ASAN_RUNTIME=$$($(BIN)/python -c 'import atheris; print(atheris.path())')/asan_with_fuzzer.so \
	ci/sanitized $(abspath $(BIN))/python ci/fuzz.py $(TARGET) -max_total_time=$(or $(DURATION),600)

installs: $(VENV)/.dev
	ci/installs $(abspath $(BIN))/python

# make bench DATA=folder [ONLY="a pytest -k expression"]
bench: $(VENV)/.bench
	$(BIN)/python -m pytest bench -q --benchmark-quiet $(if $(DATA),--data="$(DATA)") -k "$(ONLY)"

clean:
	rm -rf $(VENV) build *.egg-info
	find fastsgd -name '*.so' -delete

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.built: pyproject.toml setup.py $(KERNELS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# Installs an extra's packages without building the kernels again.
$(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: $(VENV)/.built
	$(BIN)/python ci/extra.py $* > $(VENV)/$*.txt
	$(BIN)/python -m pip install --quiet --requirement $(VENV)/$*.txt
	touch $@

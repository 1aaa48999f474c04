PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
KERNELS := $(shell find fastsgd/_kernels -name '*.pyx' -o -name '*.px[di]' -o -name '*.h')

.PHONY: demo test lint bench clean

demo: $(VENV)/.built
	$(BIN)/python -m fastsgd.demo

test: $(VENV)/.dev
	$(BIN)/python -m pytest

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(abspath $(BIN)):$$PATH" cython-lint $(filter-out %.h,$(KERNELS))
	$(BIN)/mypy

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

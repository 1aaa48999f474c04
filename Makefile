PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := -m pytest --numprocesses=auto --dist=worksteal
KERNELS := $(shell find fastsgd/_kernels -name '*.pyx' -o -name '*.px[di]' -o -name '*.h')

.PHONY: demo test quick lint docs sanitize libcxx fuzz wheel oldest bench figures clean

# Each core has its own process of tests, and idle BLAS threads would spin beside it.
test quick sanitize libcxx oldest: export OPENBLAS_NUM_THREADS = 1

demo: $(VENV)/.built
	$(BIN)/fastsgd demo

test: $(VENV)/.dev
	$(BIN)/python $(PYTEST) $(TESTS)

# A few tests of every layer.
quick: $(VENV)/.dev
	$(BIN)/python $(PYTEST) @tests/quick.txt

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(abspath $(BIN)):$$PATH" cython-lint $(filter-out %.h,$(KERNELS))
	$(BIN)/mypy

# Fails on a broken link.
docs: $(VENV)/.dev
	$(BIN)/python -m sphinx --quiet --fail-on-warning --fresh-env docs build/site

sanitize: $(VENV)/.dev
	ci/sanitized $(abspath $(BIN))/python $(PYTEST) --capture=sys $(TESTS)

# Needs Clang and libc++.
libcxx: $(VENV)/.dev
	ci/libcxx $(abspath $(BIN))/python $(PYTEST) tests/kernels tests/encoders tests/io tests/core

# make fuzz TARGET=svmlight|model|text [DURATION=seconds]. Needs Clang.
fuzz: $(VENV)/.dev
	$(BIN)/python -m pip install --quiet atheris
	CC=clang CXX=clang++ MORE_FLAGS="-fsanitize=fuzzer-no-link -fno-sanitize=function,vptr" \
	ASAN_RUNTIME=$$($(BIN)/python -c 'import atheris; print(atheris.path())')/asan_with_fuzzer.so \
	ci/sanitized $(abspath $(BIN))/python ci/fuzz.py $(TARGET) -max_total_time=$(or $(DURATION),600)

# Needs micromamba. The second install is of the last commit.
wheel: $(VENV)/.dev
	ci/manylinux $(abspath $(BIN))/python
	ci/installs $(abspath $(BIN))/python file://$$(realpath dist/*.whl)
	ci/installs $(abspath $(BIN))/python git+file://$(CURDIR)

oldest: $(VENV)/.dev
	$(PYTHON) -m venv build/oldest
	build/oldest/bin/python -m pip install --quiet pytest pytest-xdist pandas polars $$($(BIN)/python ci/oldest.py)
	PYTHONPATH=$(CURDIR) build/oldest/bin/python $(PYTEST) $(TESTS)

# make bench DATA=folder [ONLY="a pytest -k expression"]
bench: $(VENV)/.bench
	$(BIN)/python -m pytest bench -q --benchmark-quiet $(if $(DATA),--data="$(DATA)") -k "$(ONLY)"

# make figures DATA=folder [TESTS=modules] rewrites docs/performance.md and its chart.
figures: $(VENV)/.bench
	$(BIN)/python -m pytest $(or $(TESTS),bench) -q --benchmark-quiet --data="$(DATA)" --seeds=3 --page

clean:
	rm -rf $(VENV) build dist docs/examples *.egg-info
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

PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint clean

demo: .venv/base
	$(BIN)/kernsil demo -o out/demo

# Two workers of one thread each. A test that is about threads sets its own count.
test: lint
	PATH="$(CURDIR)/$(BIN):$$PATH" OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 \
		$(BIN)/pytest -n 2 --dist loadfile $(PYTEST_ARGS)

lint: .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

clean:
	rm -rf .venv out build *.egg-info

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

.venv/test: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --editable '.[test,synth,cluster]'
	touch $@ .venv/base

PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test benchmark clean

demo: $(INSTALLED)
	$(BIN)/gensim-drs demo
	$(BIN)/spacy-sltm demo

test: $(INSTALLED)
	$(BIN)/pip install --quiet --group test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

benchmark: $(INSTALLED)
	$(BIN)/pip install --quiet --group benchmark
	$(BIN)/python -m benchmarks.drs
	$(BIN)/python -m benchmarks.sltm

$(INSTALLED): pyproject.toml setup.py $(wildcard cython_ext/*)
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/pip install --quiet --editable .
	touch $@

clean:
	rm -rf .venv build *.egg-info guided_topics/kernels/*.so

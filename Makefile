PYTHON ?= python3
JOBS ?= 2
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
SANITIZED := build/sanitize/lib
KERNEL_TESTS ?= tests/guided_topics/core tests/guided_topics/kernels \
	$(patsubst %,tests/gensim_drs/core/test_%.py,background fitting gradients inference listed_logits shards) \
	tests/gensim_drs/core/start tests/guided_topics/text/test_preparation.py \
	$(foreach part,gensim_drs/lda spacy_sltm/core,tests/$(part)/test_bad_input.py tests/$(part)/test_model.py) \
	tests/spacy_sltm/core/prediction tests/spacy_sltm/core/topics tests/spacy_sltm/component/test_words.py \
	tests/guided_topics/text/test_boilerplate.py tests/guided_topics/files/test_writer.py \
	tests/gensim_drs/core/questions/test_groups.py
BENCHMARKS ?= drs drs_ablation short_texts encoders encoding steering questions sltm sltm_calls classifier codes review report boilerplate languages speed speed_calls speed_threads commands workbench judges scale

.PHONY: demo test sanitize benchmark clean
.SILENT:

demo: $(INSTALLED)
	$(BIN)/gensim-drs demo
	$(BIN)/spacy-sltm demo

test: $(INSTALLED)
	$(BIN)/pip install --quiet --group test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --quiet --numprocesses $(JOBS) --dist worksteal

# Needs GCC on Linux. Python frees little at exit, so leaks are not reported. The test that is left
# out repeats one tiny sweep for minutes.
sanitize: export GUIDED_TOPICS_SANITIZE = 1
sanitize: $(INSTALLED)
	$(BIN)/pip install --quiet --group test --group build
	$(BIN)/python setup.py --quiet build --build-base build/sanitize --build-lib $(SANITIZED)
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
		ASAN_OPTIONS=detect_leaks=0 UBSAN_OPTIONS=print_stacktrace=1 PYTHONMALLOC=malloc \
		$(BIN)/pytest --capture=sys -o pythonpath="$(SANITIZED) ." \
		-W error::pytest.PytestUnraisableExceptionWarning -k "not exact_posterior" $(KERNEL_TESTS)

benchmark: $(INSTALLED)
	$(BIN)/pip install --quiet --group benchmark
	set -e; for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name; done

$(INSTALLED): pyproject.toml setup.py $(wildcard cython_ext/*.pyx cython_ext/*/*)
	echo "Building the kernels, and installing into $(VENV)"
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/pip install --quiet --editable .
	touch $@

clean:
	rm -rf $(VENV) build *.egg-info guided_topics/kernels/*.so

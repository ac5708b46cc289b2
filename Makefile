# Every target sets up .venv first, if it has to.
PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: demo test test-real lab rule export docs readme bench

demo: .venv/library
	moflow demo

test: .venv/dev
	ruff check .
	mypy
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 pytest -n auto --maxprocesses 4 --dist loadgroup

# A real Ollama on loopback, for about 12 minutes. The first run needs micromamba, and downloads 5 GB.
test-real: .venv/dev
	pytest -s tests/real_ollama.py

lab: .venv/dev
	jupyter lab --allow-root nbs/00_tour.ipynb  # containers often have no other user

# `make rule NAME=my_rule` starts a notebook for a backup rule.
rule: .venv/dev
	python nbs/_new_rule.py $(NAME)

export: .venv/dev
	python nbs/_export.py

# These two need Quarto on the PATH.
docs: .venv/dev
	@command -v quarto > /dev/null || { echo "Install Quarto first: https://quarto.org/docs/get-started/"; exit 1; }
	nbdev-docs

readme: .venv/dev
	@command -v quarto > /dev/null || { echo "Install Quarto first: https://quarto.org/docs/get-started/"; exit 1; }
	nbdev-readme
	sed -E -i.bak 's,\]\((\./)?([^):]+)\.(ipynb|html)\),](nbs/\2.ipynb),g' README.md && rm README.md.bak  # the pages are in nbs/

# `make bench ONLY=quality` runs one benchmark.
bench: .venv/dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 PYTHONPATH=tests python -m benchmarks $(ONLY)
	nbdev-test nbs/manual/figures.ipynb --save --n-workers 0
	nbdev-clean

.venv/bin/python:
	$(PYTHON) -m venv .venv

.venv/library: pyproject.toml | .venv/bin/python
	.venv/bin/python -m pip install --quiet --editable .
	touch $@

.venv/dev: pyproject.toml | .venv/bin/python
	.venv/bin/python -m pip install --quiet --editable ".[dev]"
	touch $@ .venv/library

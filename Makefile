# Every target sets up what it needs. Only Python 3.11 to 3.13 and a package index are assumed.

VENV ?= .venv
# For example SEEDS=0 or SEEDS=0,1,2. Without it, each experiment file has its own.
SEEDS ?=
# Further overrides for a sweep, for example ARGS=hydra/launcher=submitit_slurm.
ARGS ?=

SUPPORTED := import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))
PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11 python; do \
	$$python -c '$(SUPPORTED)' 2>/dev/null && echo $$python && break; done)
PY := $(VENV)/bin/python
SWEEP = $(PY) -m qtl.run $(if $(SEEDS),seed=$(SEEDS)) $(ARGS)
# Unless the commands $(1) are there, install Debian's packages $(2), which takes root.
NEED = which $(1) >/dev/null || { apt-get update -qq && \
	DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends $(2) >/dev/null; }

.PHONY: ablations tasks any-text devices test-devices test-arm
.PHONY: help setup demo test lint ui reproduce-tables tables quantizers frontier bench test-slurm
.NOTPARALLEL:

help:  ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-18s%s\n", $$1, $$2 }' Makefile

setup: $(VENV)/.dev  ## Create .venv and install qtl in it

demo: setup  ## Train the tables' grid on synthetic data, and print the tables
	$(SWEEP) experiment=tables data=demo $(if $(SEEDS),,seed=0)
	$(PY) -m qtl.tables --data demo --out outputs/demo

test: setup  ## Run the tests; with QTL_MIRROR set, also those on real SICK
	$(PY) -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: setup  ## Check style, types and the directions of imports
	$(PY) -m ruff check
	$(PY) -m ruff format --check
	$(PY) -m mypy
	$(VENV)/bin/lint-imports --no-cache

ui: setup  ## Serve MLflow's UI at http://127.0.0.1:5000
	$(PY) -m qtl.ui $(ARGS)

reproduce-tables: setup  ## Train Tables I and II on SICK and write results/; SEEDS=0 is quick
	$(SWEEP) experiment=tables
	$(PY) -m qtl.tables --data sick --out results

tables: setup  ## Rebuild results/ from results/runs.csv, without training
	$(PY) -m qtl.tables --from results/runs.csv

quantizers: setup  ## Compare every quantizer on SICK
	$(SWEEP) experiment=quantizers
	$(PY) -m qtl.tables --data sick --report quantizers --out results

frontier: setup $(VENV)/.teach  ## Accuracy against file size, with tuning and distillation
	$(PY) -m qtl.teach --encoder sentence-transformers/all-MiniLM-L6-v2
	$(PY) -m qtl.teach --encoder sentence-transformers/all-MiniLM-L6-v2 \
		--encoder sentence-transformers/all-mpnet-base-v2 --pairs 200000 --out taught/two.tsv
	$(SWEEP) experiment=frontier
	$(PY) -m qtl.tables --data sick --report frontier --out results

ablations: setup  ## Change one thing at a time on SICK, with paired intervals
	$(SWEEP) -m $(if $(SEEDS),,'seed=range(5)') hydra.sweep.dir=multirun/floats 'hydra.sweep.subdir=$${seed}'
	$(SWEEP) experiment=ablations
	$(PY) -m qtl.tables --data sick --report ablations --out results

tasks: setup  ## The study's quantizers on relatedness, entailment and sentiment
	$(SWEEP) experiment=tasks
	$(PY) -m qtl.tables --report tasks --out results

any-text: setup  ## experiment=small and tiny beside WordLlama
	$(SWEEP) experiment=any_text
	$(PY) -m experiments.any_text
	$(PY) -m qtl.tables --report any-text --out results

bench: setup $(VENV)/.bench  ## Time an epoch beside other Tree-LSTM libraries
	$(PY) -m experiments.bench

devices: setup  ## Export experiment=tiny and small, and measure them on a Cortex-M4 and in Chromium
	$(PY) -m qtl.run experiment=tiny data=stsb hydra.run.dir=outputs/devices/tiny
	$(PY) -m qtl.run experiment=small data=stsb hydra.run.dir=outputs/devices/small
	$(call NEED,qemu-system-arm chromium,qemu-system-arm chromium)
	$(PY) -m experiments.devices outputs/devices/tiny/model.safetensors \
		outputs/devices/small/model.safetensors --screenshot docs/page.png

test-devices: setup  ## Fuzz exported C, and run it on a Cortex-M4, in Node.js and in Chromium
	$(call NEED,g++ qemu-system-arm node chromium,g++ qemu-system-arm nodejs chromium)
	$(PY) -m pytest -m devices --numprocesses 2 tests/export

test-arm: setup  ## Score and train on an emulated 64-bit Arm (Debian 12)
	$(call NEED,qemu-aarch64,qemu-user)
	test -x $(VENV)/arm/python || tests/arm-python $(PY) $(VENV)/arm
	QTL_ARM_PYTHON=$(abspath $(VENV))/arm/python $(PY) -m pytest -m arm --capture=no tests/test_arm.py

test-slurm: setup  ## Sweep through a real Slurm and MLflow server on loopback (Debian, as root)
	$(call NEED,slurmctld,slurm-wlm)
	$(PY) -m pytest -m slurm

$(PY):
	$(if $(PYTHON),,$(error qtl needs Python 3.11, 3.12 or 3.13. Name one with PYTHON=...))
	$(PYTHON) -m venv $(VENV) || { rm -f $(PY); false; }

# One stamp for each extra of pyproject.toml.
$(VENV)/.dev $(VENV)/.teach $(VENV)/.bench: $(VENV)/.%: pyproject.toml constraints.txt | $(PY)
	@echo "Installing qtl[$*] into $(VENV). The first time, this takes a few minutes."
	$(PY) -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[$*]'
	@touch $@

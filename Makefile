# Each target does its own set-up in .venv, and needs only Python 3.11 or newer and a C compiler. None needs root but
# `train`, which installs fonts.
#
#   make develop         only the set-up (the default)
#   make demo            drive a simulated lane through the real service
#   make test            lint, then every test
#   make test-package    install from an sdist, a wheel and a git URL, and run each
#   make lint
#   make bench           [DATA=labelled-folders] [PEERS=folder-of-peers.py] [PEERS_PYTHON=their-python]
#   make train           DATA=training-photos
#   make clean
#
# ARGS goes to the program that a target runs: make test ARGS="-k lane".
# `sudo make install`, which sets up a box, and its companions are in systemd/install.mk.

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
export PATH := $(CURDIR)/$(BIN):$(PATH)
# Where scripts/make-venv puts Python's headers if the system has none.
export CPPFLAGS += -idirafter "$(CURDIR)/$(VENV)/debian/headers"

# The requirements listed in pyproject.toml under the given keys.
requirements = $(BIN)/python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))$(1), sep='\n')"

.DEFAULT_GOAL := develop
.PHONY: develop demo test test-package lint bench train clean
.NOTPARALLEL:

develop: $(VENV)/.kernels

demo: develop
	$(BIN)/lpedge demo $(ARGS)

# A test that hangs fails, and shows where.
test: lint $(VENV)/.mosquitto
	$(BIN)/python -m pytest --timeout=180 $(ARGS)

test-package: develop $(VENV)/.extra-dev
	tests/packaging/check-installs

lint: develop $(VENV)/.extra-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/cython-lint cython_ext/*.pyx cython_ext/*.pxd
	$(BIN)/mypy

ifdef PEERS
ifndef PEERS_PYTHON
PEERS_PYTHON := .venv-peers/bin/python
bench: .venv-peers/.installed
endif
endif
bench: develop
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks.speed $(if $(DATA),"$(DATA)") \
		$(if $(PEERS),--peers "$(PEERS)" --peers-python "$(PEERS_PYTHON)") $(ARGS)

ifneq ($(filter train,$(MAKECMDGOALS)),)
ifndef DATA
$(error name the training photos: make train DATA=DIR)
endif
endif
train: develop $(VENV)/.extra-train
	scripts/apt-install $$(cat training/debian-packages.txt)
	$(BIN)/python -m training --data "$(DATA)" $(ARGS)

clean:
	rm -rf $(VENV) .venv-peers build dist *.egg-info lpedge/vision/_kernels/*.so

$(VENV)/.created:
	scripts/make-venv "$(PYTHON)" $(VENV)
	@touch $@

# The first install compiles the kernels too; after that, only the changed ones are compiled.
$(VENV)/.installed: pyproject.toml | $(VENV)/.created
	@$(call requirements,['build-system']['requires']) | $(PIP) -r /dev/stdin
	@echo "Compiling the kernels; this takes a minute or more."
	$(PIP) --no-build-isolation --editable .
	@touch $@ $(VENV)/.kernels

$(VENV)/.kernels: setup.py $(wildcard cython_ext/*) | $(VENV)/.installed
	@if [ -n "$$(find $^ -newer $@)" ] || [ ! -e $@ ]; then $(BIN)/python setup.py --quiet build_ext --inplace; fi
	@touch $@

$(VENV)/.extra-%: pyproject.toml | $(VENV)/.created
	@echo "Installing the $* extra."
	@$(call requirements,['project']['optional-dependencies']['$*']) | $(PIP) -r /dev/stdin
	@touch $@

$(VENV)/.mosquitto: | $(VENV)/.created
	scripts/get-mosquitto $(VENV)
	@touch $@

# The peers bring another OpenCV, so they live apart.
.venv-peers/.installed:
	scripts/make-venv "$(PYTHON)" .venv-peers
	.venv-peers/bin/python -m pip install --quiet -r "$(PEERS)/requirements.txt"
	@touch $@

-include systemd/install.mk
-include tests/rigs/arm.mk

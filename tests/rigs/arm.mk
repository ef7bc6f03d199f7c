# Checks for ARM without a board, on x86-64 Debian; docs/arm.md explains them. Missing tools are installed with apt.
#
#   make test-arm             the next two, then the vision tests, on each of ARM_TARGETS
#   make test-arm-identical   every kernel and `recognize` answer as on x86
#   make test-arm-vectorised  no pixel loop has gone scalar
#   make arm-instructions     [DATA=labelled-folders] instructions per frame and stage
#   make arm-wheels
#   make test-sanitize        the vision tests with the kernels under AddressSanitizer and UBSan, on x86

ARM_RIG ?= scratch/arm
ARM_TARGETS ?= aarch64-oldest aarch64-newest armv7-oldest armv7-newest
ARM_TESTS ?= tests/vision

rig := $(abspath $(ARM_RIG))
rig_folders := $(addprefix $(rig)/,$(ARM_TARGETS))
counted_targets := $(filter %-oldest,$(ARM_TARGETS))
# Everything runs in one copy of the source, so all targets see the same weights, and Cython runs once for them all.
in_copy := cd "$(rig)/source" &&

.PHONY: test-arm test-arm-identical test-arm-vectorised arm-instructions arm-wheels test-sanitize arm-source arm-tools
.PRECIOUS: $(rig)/%/facts

test-arm: test-arm-vectorised test-arm-identical
	@$(in_copy) status=0; for folder in $(rig_folders); do \
		echo "Testing on $${folder##*/}"; "$$folder/python" -m pytest -q $(ARM_TESTS) $(ARGS) || status=1; \
	done; exit $$status

test-arm-identical: $(ARM_TARGETS:%=arm-build-%)
	@$(in_copy) python -m tests.rigs.arm.identical record "$(rig)/x86.pickle"
	@$(in_copy) status=0; for folder in $(rig_folders); do \
		printf '%s: ' "$${folder##*/}"; \
		"$$folder/python" -m tests.rigs.arm.identical replay "$(rig)/x86.pickle" || status=1; \
	done; exit $$status

test-arm-vectorised: $(ARM_TARGETS:%=arm-build-%)
	@$(in_copy) python -m tests.rigs.arm.vectorised $(rig_folders)

arm-instructions: $(counted_targets:%=arm-build-%)
	@$(in_copy) python -m benchmarks.instructions $(counted_targets:%=--python "$(rig)/%/python") \
		$(if $(DATA),"$(abspath $(DATA))") $(ARGS)

arm-wheels: $(ARM_TARGETS:%=arm-build-%)
	@$(PIP) wheel
	@$(in_copy) for folder in $(rig_folders); do tests/rigs/arm/wheel "$$folder" "$(CURDIR)/dist" || exit; done

test-sanitize: arm-source $(VENV)/.extra-dev
	@$(in_copy) tests/rigs/arm/sanitize "$(rig)/sanitized" $(ARM_TESTS) $(ARGS)

arm-build-%: arm-source $(rig)/%/facts
	@$(in_copy) tests/rigs/arm/build "$(rig)/$*"

$(rig)/%/facts: | arm-tools
	tests/rigs/arm/sysroot "$(@D)"

# Files are compared by content, so only a kernel that really changed is compiled again.
arm-source: develop
	@scripts/apt-install rsync
	@mkdir -p "$(rig)/source"
	@rsync --recursive --perms --checksum --delete --exclude __pycache__ --exclude '*-aarch64-*.so' \
		--exclude '*-arm-*.so' benchmarks cython_ext lpedge tests setup.py pyproject.toml README.md LICENSE "$(rig)/source"

arm-tools:
	@scripts/apt-install gcc-aarch64-linux-gnu libc6-dev-arm64-cross gcc-arm-linux-gnueabihf libc6-dev-armhf-cross qemu-user

# The tests. Each tests/FOLDER/NAME_test.c is a cmocka program, built as $(O)/tests/FOLDER/NAME_test; each
# tests/cli/NAME_test.sh runs the programs.

UNIT_TESTS := $(patsubst %.c,$(O)/%,$(wildcard tests/*/*_test.c))
PROGRAM_TESTS := $(wildcard tests/cli/*_test.sh) tests/release/release_test.sh
# These need helm, and a kube-apiserver or debootstrap.
KUBERNETES_TESTS := $(wildcard tests/kubernetes/*_test.sh)
# An archive, so that a test holds only what it uses, and stays the same when something else changes.
TEST_SUPPORT := $(O)/tests/libsupport.a

$(TEST_SUPPORT): $(call objects,$(wildcard tests/support/*.c))
	$(archive)

$(O)/tests/%_test: $(O)/obj/tests/%_test.c.o $(TEST_SUPPORT) $(LIBRARY)
	$(call link,-lcmocka)

# The scheduler knows no channel, so its tests link without them.
$(filter $(O)/tests/sched/%,$(UNIT_TESTS)): $(O)/%: $(O)/obj/%.c.o $(call objects,$(wildcard src/sched/*.c src/instr/*.c))
	@mkdir -p $(@D)
	@echo "  LINK  $@"
	@$(CC) $(SANITIZERS) $(LDFLAGS) $^ -lcmocka -lm -o $@

$(O)/obj/tests/kernels/prach_test.c.o: EXTRA_OPTIONS += -Wno-psabi
$(O)/obj/tests/support/ldpc_link.c.o: EXTRA_OPTIONS += $(if $(SANITIZE),,-O3)

# The release's example, built as its users build it: against the public header and the shared library.
RELEASE_EXAMPLE := $(O)/tests/release/decode_slot
$(RELEASE_EXAMPLE): tests/release/decode_slot.c $(wildcard include/bbpool/*.h) $(SHARED_LIBRARY)
	@mkdir -p $(@D)
	@echo "  CC    $<"
	@ln -sf ../../lib/$(notdir $(SHARED_LIBRARY)) $(@D)/$(SONAME)
	@$(CC) -std=c99 -Wall -Wextra -Werror -Iinclude $(SANITIZERS) $(LDFLAGS) $< $(SHARED_LIBRARY) -Wl,-rpath,'$$ORIGIN' -o $@

include tests/emu/emu.mk
include tests/arm/arm.mk

# Every test runs under ASan and UBSan, in a build of its own.
CHECKED := $(O)/checked
in_checked = $(patsubst $(O)/%,$(CHECKED)/%,$(1))

# Folders of cell.yaml, rx.sigmf-meta and expected.jsonl, for `make gpu-bundle` to pack.
RECORDINGS ?= ../shared/vectors
OUT ?= $(O)/gpu-check
GPU_SECONDS ?= 450
GPU_REPORT ?= $(O)/gpu-report.md
GPU_FIGURES := $(addprefix $(O)/tests/figures/,gpu_floors gpu_choices gpu_cells gpu_threads gpu_partition policies)

.PHONY: sounding ldpc-figures sensitivity soak soak-threads fuzz fuzz-programs test test-full test-programs gpu-check gpu-bundle
.PHONY: gpu-traffic gpu-hash gpu-rehearsal

test-programs: programs mpi $(O)/tests/figures/transfers $(UNIT_TESTS) $(RELEASE_EXAMPLE) $(GPU_FIGURES)

# These check what the GPU's kernels cost in memory traffic and registers, not what they compute.
GPU_COST_TESTS := %/cuda_traffic_test %/kernel_build_test.sh
TESTS = $(filter-out $(if $(GPU_COSTS),,$(GPU_COST_TESTS)),$(PROGRAM_TESTS) $(call in_checked,$(UNIT_TESTS) $(EMU_TESTS)))
# The long ones start first, so that no core is left idle at the end.
LONG_TESTS = $(foreach name,mac_test.sh batch_test oran_live_test.sh plan_test.sh receiver_test harq_test \
	cuda_traffic_test harq_loss_test split_test spread_test,$(filter %/$(name),$(TESTS)))

test: deps ## run the tests whose inputs have changed since they passed, or with RERUN=1 all; they need no GPU
	@+$(BUILD) all
	@+$(BUILD) O=$(CHECKED) SANITIZE=address,undefined test-programs \
		$(call in_checked,$(EMU_TESTS) $(EMU_MODULE) $(if $(GPU_COSTS),$(EMU_COUNTED)))
	@$(if $(RERUN),rm -rf $(CHECKED)/passed)
	@$(if $(EMU_MODULE),BBPOOL_CUDA_MODULE=$(abspath $(call in_checked,$(EMU_MODULE)))) BBPOOL_BIN=$(CHECKED)/bin \
		BBPOOL_TEST_KEPT=$(CHECKED)/passed tests/run.sh $(CHECKED)/logs $(LONG_TESTS) $(filter-out $(LONG_TESTS),$(TESTS))

ifneq ($(and $(filter x86_64-%,$(MACHINE)),$(shell grep -sx ID=debian /etc/os-release)),)
SLOW_CHECKS += check-arm-full check-systemd
endif

test-full: export BBPOOL_TEST_FULL=1
test-full: export BBPOOL_TEST_SECONDS=3600
test-full: GPU_COSTS=1
test-full: PROGRAM_TESTS += $(KUBERNETES_TESTS)
test-full: test ## the same, with the whole of each matrix of cases and the GPU's costs; then Arm and systemd, in qemu
	@+for check in $(SLOW_CHECKS); do $(BUILD) $$check || exit; done

SLOW_CHECKS += check-mpi
.PHONY: check-mpi
check-mpi: deps ## measure the figures of docs/mpi.md across network namespaces; needs Open MPI and two idle cores
	@+$(BUILD) all $(O)/tests/figures/transfers
	@tools/scripts/check-mpi.sh $(O)

FIGURES := $(O)/tests/figures/sounding
PLOT := $(O)/tests/figures/plot

$(O)/tests/figures/%: $(O)/obj/tests/figures/%.c.o $(TEST_SUPPORT) $(LIBRARY)
	$(call link,-lcmocka)

sounding: deps ## measure the figures of docs/reports/sounding.md, and rewrite its tables and plot; needs Python
	@+$(BUILD) $(FIGURES) $(PLOT)
	@tools/scripts/sounding.py $(FIGURES) $(PLOT)

ldpc-figures: deps ## print the table of docs/reports/receiver.md that holds the LDPC decoder to belief propagation
	@+$(BUILD) $(O)/tests/figures/ldpc
	@$(O)/tests/figures/ldpc

sensitivity: deps ## measure the points of TS 38.104 on DEVICES, and print their table; fails if one is missed
	@+$(BUILD) all
	@tools/scripts/sensitivity.sh $(O)/bin/bbpool --devices $(DEVICES)

POLICY_SECONDS ?= 5

.PHONY: policies
policies: deps ## measure the policies on DEVICES (cpu:1) against the model, and rewrite those tables of the report
	@+$(BUILD) all $(O)/tests/figures/policies
	@tools/scripts/policies.sh $(O) $(if $(filter file,$(origin DEVICES)),cpu:1,$(DEVICES)) $(POLICY_SECONDS)

.PHONY: estimator
estimator: deps ## print the estimator's tables of docs/reports/receiver.md; TABLES=NAME picks one
	@+$(BUILD) $(O)/tests/figures/estimator
	@$(O)/tests/figures/estimator $(TABLES)

SOAK := tests/daemon/soak_test
SOAK_SECONDS ?= 600

soak: deps ## run the daemon for SOAK_SECONDS (600) with loss, reloads, and devices that come and go
	@+$(BUILD) programs $(O)/$(SOAK)
	@BBPOOL_BIN=$(O)/bin BBPOOL_SOAK_SECONDS=$(SOAK_SECONDS) $(O)/$(SOAK)

THREAD_TESTS := $(addprefix $(O)/threads/tests/,daemon/soak_test daemon/change_test daemon/downlink_test \
	fronthaul/receive_threads_test)

# ThreadSanitizer needs addresses that are not randomised as widely as newer kernels do.
soak-threads: deps ## a short soak, and the tests of changes, the downlink and receive threads, under ThreadSanitizer
	@+$(BUILD) O=$(O)/threads SANITIZE=thread CUDA=0 $(O)/threads/bin/bbpoold $(THREAD_TESTS)
	@BBPOOL_BIN=$(O)/threads/bin BBPOOL_SOAK_SECONDS=15 BBPOOL_TEST_JOBS=$$(nproc) TSAN_OPTIONS=halt_on_error=1 \
		$$(setarch -R true 2>/dev/null && echo setarch -R) tests/run.sh $(O)/threads/logs $(THREAD_TESTS)

FUZZ ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_SECONDS ?= 600
FUZZ_CFLAGS ?= -O1 -g

fuzz-programs: $(FUZZ:%=$(O)/bin/%_fuzz)
$(O)/bin/%_fuzz: $(O)/obj/tests/fuzz/%_fuzz.c.o $(LIBRARY)
	$(call link,-fsanitize=fuzzer)

fuzz: deps ## run each libFuzzer target of FUZZ for FUZZ_SECONDS (600); needs clang
	@+$(BUILD) O=$(O)/fuzz CC=clang CFLAGS='$(FUZZ_CFLAGS)' SANITIZE=fuzzer-no-link,address,undefined CUDA=0 WERROR= fuzz-programs
	@tests/fuzz/run.sh $(O)/fuzz $(FUZZ_SECONDS) $(FUZZ)

gpu-traffic: deps ## count on the emulation the bytes and calls of docs/reports/gpu-traffic.md
	@$(if $(HAVE_CUDA),,echo "make gpu-traffic needs CUDA, which is left out: $(CUDA_LEFT_OUT)" >&2; exit 1)
	@+$(BUILD) $(EMU_MODULE) $(EMU_COUNTED) $(O)/tests/device/cuda_traffic_test $(O)/tests/device/cuda_calls_test
	@export BBPOOL_CUDA_MODULE=$(abspath $(EMU_MODULE)) && $(O)/tests/device/cuda_traffic_test && \
		$(O)/tests/device/cuda_calls_test

gpu-check: deps ## check this host's GPUs: PART=verify, costs or capacity (all three), with reports in OUT
	@$(if $(CUDA_MODULE),,echo "make gpu-check needs CUDA, which is left out: $(CUDA_LEFT_OUT)" >&2; exit 1)
	@+BBPOOL_CUDA_MODULE=$${BBPOOL_CUDA_MODULE:-$(abspath $(CUDA_MODULE))} BUILD='$(BUILD)' O='$(O)' CUDA_HOME='$(CUDA_HOME)' \
		RECORDINGS='$(if $(wildcard $(BUNDLE)/recordings),$(BUNDLE)/recordings,$(RECORDINGS))' \
		GPU_SECONDS='$(GPU_SECONDS)' GPU_REPORT='$(GPU_REPORT)' tools/scripts/gpu-check.sh '$(OUT)' $(PART)

gpu-hash: ## print the hash of the GPU's kernels, and fail unless each file in REPORTS describes them
	@tools/scripts/gpu-hash.sh $(REPORTS)

ROOT ?= $(O)/gpu-root

gpu-rehearsal: gpu-bundle ## rehearse gpu-check on the emulation, offline and in the bare system ROOT; needs root
	@tools/scripts/gpu-rehearse.sh '$(ROOT)' '$(BUNDLE)' '$(CUDA_HOME)' '$(OUT)' $(PART)

gpu-bundle: deps ## pack the libraries and recordings that gpu-check needs on an offline host
	@CC="$(CC)" tools/scripts/gpu-bundle.sh $(BUNDLE) $(RECORDINGS)

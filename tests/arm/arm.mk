# Building for aarch64 on an x86 host with Debian, and testing that under qemu-user; see docs/arm.md.

ARM := $(O)/arm64
ARM_ROOT := $(abspath $(ARM))/sysroot
ARM_CC ?= aarch64-linux-gnu-gcc
FOR_ARM = CC="$(ARM_CC)" AR=aarch64-linux-gnu-ar CUDA=0 CPPFLAGS=--sysroot=$(ARM_ROOT) LDFLAGS=--sysroot=$(ARM_ROOT)

# The sample leaves out the tests that take long under emulation, and optimises only the vector loops fully.
# GCC gives false warnings at that level, so only the full check makes errors of them.
ARM_SAMPLE := base/denormals $(addprefix kernels/,bfp control demap deprecode encode equalize ifft ldpc_decode \
	modulate_precode_pack rzf_weights transform uci_decode)
ARM_ALL := $(patsubst tests/%_test.c,%,$(wildcard $(foreach folder,base kernels nr phy slot,tests/$(folder)/*_test.c)))
# qemu fails a short send on an eventfd itself, with another error than the kernel's.
ARM_ALL := $(filter-out base/fence,$(ARM_ALL))

.PHONY: arm-deps deb-arm64 check-arm check-arm-full under-qemu

arm-deps:
	@$(INSTALL_DEPS) clang:clang aarch64-linux-gnu-gcc:gcc-aarch64-linux-gnu \
		/usr/aarch64-linux-gnu/lib/libc.so:libc6-dev-arm64-cross qemu-aarch64:qemu-user

$(ARM_ROOT)/.complete: tools/scripts/install-deps.sh tests/arm/sysroot.sh | arm-deps
	@echo "Unpacking the arm64 libraries in $(ARM)/sysroot"
	@tests/arm/sysroot.sh $(ARM_ROOT)

deb-arm64: arm-deps $(ARM_ROOT)/.complete ## on an x86 host, make the arm64 package, in build/arm64/full
	@+DEB_HOST_ARCH=arm64 SYSROOT=$(ARM_ROOT) $(BUILD) O=$(ARM)/full $(FOR_ARM) deb

check-arm check-arm-full: export BBPOOL_SYSROOT = $(ARM_ROOT)
check-arm check-arm-full: export BBPOOL_X86_INTRINSICS = $(abspath $(O))/tests/arm/intrinsics

check-arm: arm-deps $(ARM_ROOT)/.complete ## build for aarch64, and run a sample of the tests on NEON under qemu-user
	@+$(BUILD) $(O)/tests/arm/intrinsics
	@+$(BUILD) O=$(ARM)/sample $(FOR_ARM) CFLAGS=-Og KERNEL_CFLAGS= WERROR= QEMU_TESTS="$(ARM_SAMPLE)" under-qemu

check-arm-full: deb-arm64 ## the same with an optimised build, all the kernels' tests, and the package
	@+$(BUILD) $(O)/tests/arm/intrinsics
	@+BBPOOL_PACKAGES=$(ARM)/full $(BUILD) O=$(ARM)/full $(FOR_ARM) QEMU_TESTS="$(ARM_ALL)" under-qemu

$(O)/tests/arm/intrinsics: $(O)/obj/tests/arm/intrinsics_avx2.c.o
	$(link)

# Scripts that stand in for the programs, so that the host needs no binfmt_misc.
$(O)/qemu/%: $(O)/%
	@printf '#!/bin/sh\nexec qemu-aarch64 -L "$$BBPOOL_SYSROOT" "%s" "$$@"\n' $(abspath $<) | install -D /dev/stdin $@

QEMU_PROGRAMS = $(QEMU_TESTS:%=$(O)/qemu/tests/%_test)

# The CUDA emulation is built for the host, and qemu is too slow for the whole of each matrix of cases.
under-qemu: $(QEMU_PROGRAMS) $(PROGRAMS:$(O)/%=$(O)/qemu/%) $(O)/qemu/tests/arm/intrinsics
	@env -u BBPOOL_CUDA_MODULE -u BBPOOL_TEST_FULL BBPOOL_BIN=$(O)/qemu/bin \
		tests/run.sh $(O)/logs $(wildcard tests/arm/*_test.sh) $(QEMU_PROGRAMS)

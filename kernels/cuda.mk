# The CUDA module. Where there is a toolkit, HAVE_CUDA is set, and this gives:
#
#   CUDA_MODULE                       the module; empty with SANITIZE, which the CUDA driver does not run under
#   CUDA_KERNELS, CUDA_HOST_SOURCES   what it is made of
#   CUDA_TIDY_C, CUDA_TIDY_CU         clang-tidy's compiler options for those
#
# CUDA_ARCHS lists the architectures, from the oldest. It is all that we support, but for the targets that only run the
# module here: they take those of this host's GPUs, or the oldest.
#
# NVCCFLAGS="-Xptxas -v" shows each kernel's registers. With WERROR=1, a spill or any other local memory is an error.

ifndef CUDA_HOME
CUDA_HOME := $(or $(patsubst %/bin/nvcc,%,$(realpath $(shell command -v nvcc))),/usr/local/cuda)
endif
NVCC := $(CUDA_HOME)/bin/nvcc

CUDA_NEEDS := bin/nvcc include/cuda_runtime.h include/cufft.h include/cublas_v2.h
CUDA_LACKS := $(firstword $(foreach file,$(CUDA_NEEDS),$(if $(wildcard $(CUDA_HOME)/$(file)),,$(CUDA_HOME)/$(file))))
ifeq ($(CUDA),0)
CUDA_LEFT_OUT := CUDA=0 was given
else ifneq ($(CUDA_LACKS),)
CUDA_LEFT_OUT := there is no $(CUDA_LACKS) (install the CUDA Toolkit, or set CUDA_HOME)
else ifneq ($(shell $(NVCC) --version | grep -cE 'release (1[2-9]|[2-9][0-9])\.'),1)
CUDA_LEFT_OUT := $(NVCC) is older than CUDA 12 (install a newer toolkit, or set CUDA_HOME)
else
HAVE_CUDA := 1
CUDA_LEFT_OUT := $(if $(SANITIZE),with SANITIZE only its emulation can be built)
endif

.PHONY: cuda
all: cuda

ifdef HAVE_CUDA
CUDA_KERNELS := $(wildcard kernels/*/cuda/*.cu)
CUDA_HOST_SOURCES := $(wildcard src/device/cuda/*.c)
CUDA_INCLUDES := -isystem $(CUDA_HOME)/include
CUDA_TIDY_C := -std=c11 $(INCLUDES) $(CUDA_INCLUDES)
# clang reads the kernels as the emulation does, so it need not know this version of CUDA.
CUDA_TIDY_CU := -x c++ -std=c++17 $(INCLUDES) $(CUDA_INCLUDES) -include tests/emu/kernel.h -Wno-unknown-pragmas

$(call objects,$(CUDA_HOST_SOURCES)): EXTRA_OPTIONS += $(CUDA_INCLUDES)
endif

ifneq ($(CUDA_LEFT_OUT),)
cuda:
	@echo "CUDA is left out: $(CUDA_LEFT_OUT)"
else
CUDA_MODULE := $(O)/lib/bbpool-cuda.so
CUDA_LIBRARY_PATH := $(abspath $(firstword $(wildcard $(CUDA_HOME)/lib64 $(CUDA_HOME)/lib)))

ifeq ($(CUDA_ARCHS)$(filter-out test test-full demo gpu-check python-libraries,$(or $(MAKECMDGOALS),all)),)
export CUDA_ARCHS := $(or $(sort $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | \
	sed -nE 's/^8\.([69])$$/8\1/p; s/^8\.[0-9]$$/80/p; s/^(9|[0-9]{2})\.[0-9]$$/90/p')),80)
endif
CUDA_ARCHS ?= 80 86 89 90

# One pass of the compiler's front end serves all of sm_8x, unless a file tells them apart, as the LDPC decoder does.
# Later GPUs compile the last one's PTX when the module is loaded.
front_end = compute_$(if $(shell grep -lE '__CUDA_ARCH__|ldpc_decode.cuh' $<),$(subst 89,86,$(1)),$(patsubst 8%,80,$(1)))
NVCC_OPTIONS = -std=c++17 -O2 $(INCLUDES) -Xcompiler -fPIC,-Wall,-Wextra \
	$(foreach arch,$(CUDA_ARCHS),-gencode arch=$(call front_end,$(arch)),code=sm_$(arch)) \
	$(foreach ptx,$(call front_end,$(lastword $(CUDA_ARCHS))),-gencode arch=$(ptx),code=$(ptx)) \
	$(if $(WERROR),-Werror all-warnings -Xptxas -warn-spills -Xptxas -warn-lmem-usage)

cuda: $(CUDA_MODULE)

# Beside each object is a list of its architectures, and one that lacks any is built again.
.PHONY: more-archs
$(foreach object,$(call objects,$(CUDA_KERNELS)),$(if $(filter-out $(file <$(object).archs),$(CUDA_ARCHS)),$(object))): more-archs

$(O)/obj/%.cu.o: %.cu
	@mkdir -p $(@D)
	@echo "  NVCC  $<"
	@rm -f $@.archs
	@$(NVCC) $(NVCC_OPTIONS) $(CPPFLAGS) $(NVCCFLAGS) -MMD -MP -c $< -o $@
	@echo $(CUDA_ARCHS) >$@.archs

$(CUDA_MODULE): $(call objects,$(CUDA_KERNELS) $(CUDA_HOST_SOURCES)) $(LIBRARY) kernels/module.map
	@echo "  LINK  $@"
	@$(CC) -shared $(LDFLAGS) $(filter %.o,$^) $(LIBRARY) -Wl,--version-script=kernels/module.map,-z,defs \
		$(foreach path,$(CUDA_LIBRARY_PATH),-L$(path) -Xlinker -rpath=$(path)) \
		-lcufft -lcublas -lcudart_static -ljansson -lstdc++ -lm -ldl -lrt -pthread -o $@
endif

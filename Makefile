# bbpool. `make help` lists the targets.
#
#   O=DIR        where to build (build)
#   WERROR=1     warnings are errors
#   SANITIZE=... a list for -fsanitize
#   CUDA=0       leave CUDA out although the toolkit is there
#   MPI=0        likewise MPI
#   NEON_CC=...  on aarch64, the compiler of the vector loops (clang)

O ?= build
# A sanitiser's report needs only files and lines. The rest of the debug information is slow to make and to link.
CFLAGS ?= -O2 $(if $(SANITIZE),-g1,-g)
CXXFLAGS ?= -O2 $(if $(SANITIZE),-g1,-g)
KERNEL_CFLAGS ?= -O3

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla $(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
INCLUDES := -D_GNU_SOURCE -Iinclude -Isrc -I.
C_OPTIONS := -std=c11 $(INCLUDES) $(WARNINGS) -Wstrict-prototypes -Wmissing-prototypes
LIBRARIES := -lyaml -luring -lxdp -lbpf -lfftw3f -ljansson -lsystemd -lmicrohttpd -lcurl -lpcap -lz -lresolv -lm -ldl -pthread

# On a host without the libraries, those that `make gpu-bundle` packed.
BUNDLE ?= build/gpu-bundle
ifneq ($(wildcard $(BUNDLE)/include),)
override CPPFLAGS += -isystem $(abspath $(BUNDLE))/include
override LDFLAGS += -L$(abspath $(BUNDLE))/lib -Wl,--disable-new-dtags,-rpath,$(abspath $(BUNDLE))/lib
endif

LIBRARY_SOURCES := $(filter-out src/daemon/% src/device/cuda/% src/device/mpi/%,$(wildcard src/*/*.c src/*/*/*.c kernels/*/*.c kernels/*/cpu/*.c))
include kernels/vectors.mk

objects = $(patsubst %,$(O)/obj/%.o,$(1))
LIBRARY := $(O)/lib/libbbpool.a
PROGRAMS := $(addprefix $(O)/bin/,bbpoold bbpoolctl bbpool)
VERSION := $(shell sed -n 's/.*BBPOOL_VERSION "\(.*\)"/\1/p' include/bbpool/version.h)
SONAME := libbbpool.so.0
SHARED_LIBRARY := $(O)/lib/libbbpool.so.$(VERSION)
# `bbpool demo` looks for these beside its own folder.
DEMO_FILES := $(addprefix $(O)/share/bbpool/,demo.sh demo-mac.sh lib.sh examples/demo-attach.yaml)

# For the targets that install, build and run in one go.
BUILD := $(MAKE) -s --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
INSTALL_DEPS = CC="$(CC)" NEON_CC="$(NEON_CC)" CPPFLAGS="$(CPPFLAGS)" WITH_CUDA=$(HAVE_CUDA) tools/scripts/install-deps.sh

CONFIG ?= configs/demo-attach.yaml
DEMO_SECONDS ?= 10

.PHONY: all programs library deps check-deps demo check-massive check-mac check-bench check-circles scheduling mechanisms lint help clean
.SECONDARY:
.DELETE_ON_ERROR:

all: programs library ## build the programs, the library, and the modules for CUDA and MPI if those are there
programs: $(PROGRAMS) $(DEMO_FILES)
library: $(SHARED_LIBRARY)

deps: ## install the Debian packages that are missing
	@$(INSTALL_DEPS)

check-deps:
	@$(INSTALL_DEPS) --check

demo: deps ## run a whole cell on loopback, and attach UEs to it; CONFIG=FILE, DEMO_SECONDS=N
	@+$(BUILD) all
	@$(O)/bin/bbpool demo $(CONFIG) --seconds $(DEMO_SECONDS)

MASSIVE ?= $(addprefix configs/,$(addsuffix -100mhz.yaml,64x16 128x32 256x32))
DEVICES ?= auto

check-massive: deps ## run the MASSIVE cells live on DEVICES, for 1000 blocks in each direction
	@+$(BUILD) all
	@tools/scripts/check-massive.sh $(O)/bin $(DEVICES) $(MASSIVE)

MAC_SLOTS ?= 10000

check-mac: deps ## drive configs/fapi.yaml with the test MAC for MAC_SLOTS (10000), on two cpu devices
	@+$(BUILD) all
	@tools/scripts/check-mac.sh $(O)/bin configs/fapi.yaml cpu:1,cpu:1 $(MAC_SLOTS)

check-bench: deps ## time `bbpool decode` from outside, against the benchmark of the same work
	@+$(BUILD) all
	@tools/scripts/check-bench.sh $(O)/bin/bbpool

scheduling: deps ## model the grid of docs/scheduling.md, and rewrite its tables and plots; needs Python
	@+$(BUILD) programs $(PLOT)
	@tools/scripts/scheduling.py $(O)/bin/bbpool $(PLOT)

mechanisms: deps ## model each of LROC's mechanisms on and off, and rewrite that table of the report; needs Python
	@+$(BUILD) programs
	@tools/scripts/mechanisms.py $(O)/bin/bbpool

lint: ## check the dependencies between modules and the format, and run clang-tidy, shellcheck, ruff and mypy
	@+BUILD="$(BUILD)" C_OPTIONS="-std=c11 $(INCLUDES)" VECTOR_OPTIONS="$(AVX512_OPTIONS)" \
		MPI_TIDY="$(if $(HAVE_MPI),-std=c11 $(INCLUDES) $(MPI_INCLUDES))" \
		CUDA_TIDY_C="$(CUDA_TIDY_C)" CUDA_TIDY_CU="$(CUDA_TIDY_CU)" tools/scripts/lint.sh

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' $(MAKEFILE_LIST) | expand -t 15

clean: ## remove what was built
	rm -rf $(O)

$(call objects,src/api/samples.c $(wildcard kernels/*/cpu/*.c)): EXTRA_OPTIONS += $(if $(SANITIZE),,$(KERNEL_CFLAGS))
$(call objects,$(wildcard kernels/pucch/cpu/*.c kernels/prach/cpu/*.c)): EXTRA_OPTIONS += $(if $(SANITIZE),-DBB_SANITIZED)
$(O)/obj/src/model/profile.c.o: $(wildcard profiles/*.yaml)
$(O)/obj/%.c.o: %.c | check-deps
	@mkdir -p $(@D)
	@echo "  CC    $<"
	@$(COMPILER) $(C_OPTIONS) -fPIC -fno-math-errno -ffp-contract=$(FUSING) $(SANITIZERS) $(CPPFLAGS) $(CFLAGS) $(EXTRA_OPTIONS) \
		-MMD -MP -c $< -o $@

define archive
@mkdir -p $(@D)
@rm -f $@
@$(AR) rcs $@ $^
endef

$(LIBRARY): $(call objects,$(LIBRARY_SOURCES))
	$(archive)

define link
@mkdir -p $(@D)
@echo "  LINK  $@"
@$(CC) $(SANITIZERS) $(LDFLAGS) $(filter %.o,$^) $(filter %.a,$^) -Wl,--as-needed $(1) $(LIBRARIES) -o $@
endef

$(O)/bin/bbpoold: $(call objects,$(wildcard src/daemon/*.c)) $(LIBRARY)
	$(link)
$(O)/bin/bbpoolctl: $(call objects,$(wildcard tools/bbpoolctl/*.c)) $(LIBRARY)
	$(link)
$(O)/bin/bbpool: $(call objects,$(wildcard tools/bbpool/*.c)) $(LIBRARY)
	$(link)

$(SHARED_LIBRARY): $(call objects,$(wildcard src/api/*.c)) $(LIBRARY) src/api/library.map
	$(call link,-shared -Xlinker -soname=$(SONAME) -Xlinker --version-script=src/api/library.map)

$(O)/share/bbpool/%.sh: tools/scripts/%.sh
	@install -D $< $@
$(O)/share/bbpool/examples/%: configs/%
	@install -D -m 644 $< $@

include kernels/cuda.mk
include src/device/mpi/mpi.mk
include packaging/install.mk
include tests/tests.mk

check-circles: $(call objects,$(LIBRARY_SOURCES) $(CUDA_HOST_SOURCES) $(wildcard src/daemon/*.c tools/*/*.c))
	@tools/scripts/check-circles.sh $^ $(shell find include src kernels tools -name '*.h' -o -name '*.cuh')

-include $(shell find $(O)/obj -name '*.d' 2>/dev/null)

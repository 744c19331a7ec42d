# Which vector loops this machine has, and how they are compiled. For each object it gives COMPILER, and FUSING, which
# says whether multiplications and additions are fused.

MACHINE := $(shell $(CC) -dumpmachine 2>/dev/null)
COMPILER = $(CC)
FUSING := fast

ifneq ($(filter x86_64-%,$(MACHINE)),)
AVX2_OPTIONS := -mavx2 -mfma -mpclmul
AVX512_OPTIONS := $(AVX2_OPTIONS) -mavx512bw -mavx512dq -mavx512vl -mavx512vbmi

else ifneq ($(filter aarch64-%,$(MACHINE)),)
LIBRARY_SOURCES := $(filter-out %_avx512.c,$(LIBRARY_SOURCES))
C_OPTIONS += -fsigned-char
# Only the vector loops have FMA on x86. Where their plain versions must give the same bits, they count on that.
FUSING := off
$(O)/obj/%_avx2.c.o: FUSING := fast
AVX2_OPTIONS := -DBB_AVX2_ON_NEON
$(O)/obj/%/crc_avx2.c.o $(O)/obj/%/intrinsics_avx2.c.o: EXTRA_OPTIONS += -march=armv8-a+crypto

# The AVX2 loops run on NEON. GCC would keep their 256-bit vectors in memory, so Clang compiles them, unless a sanitiser
# needs one compiler for all. With its own limit it would not unroll the loops over arrays of sums.
NEON_CC ?= $(if $(SANITIZE),$(CC),clang --target=$(MACHINE) -mllvm -unroll-threshold=3000)
$(O)/obj/%_avx2.c.o: COMPILER = $(NEON_CC)
$(O)/obj/%_avx2.c.o: override KERNEL_CFLAGS = -O3
# These have no intrinsics, and are written for GCC to vectorise.
$(foreach name,convert_dmrs data_cfo deprecode,$(O)/obj/kernels/pusch/cpu/$(name)_avx2.c.o): COMPILER = $(CC)

else
LIBRARY_SOURCES := $(filter-out %_avx2.c %_avx512.c,$(LIBRARY_SOURCES))
endif

$(O)/obj/%_avx2.c.o: EXTRA_OPTIONS += $(AVX2_OPTIONS)
$(O)/obj/%_avx512.c.o: EXTRA_OPTIONS += $(AVX512_OPTIONS)

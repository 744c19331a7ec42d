# The MPI module. Where MPI's headers are found, this gives MPI_MODULE, and MPI_SOURCES with their MPI_INCLUDES.
# Set MPI_CFLAGS and MPI_LIBS for a library that pkg-config does not know as MPI_PACKAGE.

MPI_PACKAGE ?= mpi-c
ifneq ($(MPI),0)
MPI_CFLAGS ?= $(shell pkg-config --cflags $(MPI_PACKAGE) 2>/dev/null)
MPI_LIBS ?= $(shell pkg-config --libs $(MPI_PACKAGE) 2>/dev/null)
MPI_INCLUDES := $(patsubst -I%,-isystem %,$(MPI_CFLAGS))
# Linking also rules out a library of another architecture.
HAVE_MPI := $(shell echo 'int main(void) { return MPI_Finalize(); }' | \
	$(CC) $(MPI_INCLUDES) -include mpi.h -x c - $(MPI_LIBS) -o /dev/null 2>/dev/null && echo 1)
endif

.PHONY: mpi
all: mpi

ifeq ($(HAVE_MPI),)
mpi:
	@echo "MPI is left out: $(if $(filter 0,$(MPI)),MPI=0 was given,there is no mpi.h (install libopenmpi-dev and pkgconf, or set MPI_CFLAGS and MPI_LIBS))"
else
MPI_MODULE := $(O)/lib/bbpool-mpi.so
MPI_SOURCES := $(wildcard src/device/mpi/*.c)

mpi: $(MPI_MODULE)

$(call objects,$(MPI_SOURCES)): EXTRA_OPTIONS += $(MPI_INCLUDES)
$(MPI_MODULE): $(call objects,$(MPI_SOURCES)) $(LIBRARY) src/device/mpi/module.map
	$(call link,-shared -Xlinker --version-script=src/device/mpi/module.map $(MPI_LIBS))
endif

# Ranks exchange these folders' structs as they lie in memory, and must compute alike. So they compare a hash of them.
RANK_SOURCES := $(sort $(shell find kernels $(addprefix src/,base nr instr slot phy device) -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh'))
$(call objects,src/device/remote/build.c): $(RANK_SOURCES)
$(call objects,src/device/remote/build.c): EXTRA_OPTIONS += -DBB_SOURCE_HASH='"$(shell cat $(RANK_SOURCES) | sha256sum | cut -c 1-12)"'

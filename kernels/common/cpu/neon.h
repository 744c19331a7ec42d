/* The x86 intrinsics that the vector loops use, made of NEON's; include intrinsics.h instead of this.
 *
 * Each gives the bits that x86 gives, for any input, but for the sign and payload of a NaN that arithmetic makes.
 * tests/arm/intrinsics_avx2.c holds them to that, so a new one needs a line there too. */
#ifndef BB_KERNELS_COMMON_CPU_NEON_H
#define BB_KERNELS_COMMON_CPU_NEON_H

#include "kernels/common/cpu/neon_floats.h"
#include "kernels/common/cpu/neon_integers.h"
#include "kernels/common/cpu/neon_memory.h"
#include "kernels/common/cpu/neon_shuffles.h"

#endif

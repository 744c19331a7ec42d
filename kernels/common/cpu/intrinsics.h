/* The intrinsics that the vector loops are written in: x86's own, or on aarch64 the same made of NEON's.
 *
 * BB_AVX2 is defined in the files that are built as vector loops, on either. */
#ifndef BB_KERNELS_COMMON_CPU_INTRINSICS_H
#define BB_KERNELS_COMMON_CPU_INTRINSICS_H

#if defined(__AVX2__) || defined(BB_AVX2_ON_NEON)
#define BB_AVX2
#endif

/* X86_HINT is for a statement that only steers the use of x86's registers. OPAQUE puts a 256-bit vector in registers,
 * and hides its value from the compiler. */
#ifdef BB_AVX2_ON_NEON
#include "kernels/common/cpu/neon.h"
#define X86_HINT(...) ((void)0)
#define OPAQUE(vector) ((vector) = (__typeof__(vector))neon_opaque((__m256i)(vector)))
#elif defined(__AVX2__)
#include <immintrin.h>
#define X86_HINT(...) __VA_ARGS__
#define OPAQUE(vector) __asm__ volatile("" : "+x"(vector))
#endif

#endif

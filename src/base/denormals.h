/* Flushing denormal floats to zero on the calling thread, so that near-silence is not slow. */
#ifndef BB_BASE_DENORMALS_H
#define BB_BASE_DENORMALS_H

#include <stdint.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

static inline void bb_set_float_mode(uint64_t mode)
{
#ifdef __x86_64__
    _mm_setcsr((unsigned)mode);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
#else
    (void)mode;
#endif
}

/* Both operands and results. Returns the mode that it replaced. */
static inline uint64_t bb_flush_denormals(void)
{
    uint64_t usual = 0;
#ifdef __x86_64__
    usual = _mm_getcsr();
    bb_set_float_mode(usual | 0x8040); /* FTZ and DAZ */
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, fpcr" : "=r"(usual));
    bb_set_float_mode(usual | 1 << 24); /* FZ */
#endif
    return usual;
}

#endif

/* CUDA's atomic, integer and float intrinsics, for kernel.h. The approximate ones are exact here. */
#ifndef BB_TESTS_EMU_INTRINSICS_H
#define BB_TESTS_EMU_INTRINSICS_H

#include <math.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <type_traits>

template <class A, class B>
static inline std::common_type_t<A, B> min(A a, B b)
{
    std::common_type_t<A, B> x = a, y = b;
    if constexpr (std::is_floating_point_v<decltype(x)>)
        return fmin(x, y);
    return x < y ? x : y;
}

template <class A, class B>
static inline std::common_type_t<A, B> max(A a, B b)
{
    std::common_type_t<A, B> x = a, y = b;
    if constexpr (std::is_floating_point_v<decltype(x)>)
        return fmax(x, y);
    return x > y ? x : y;
}

/* Threads change only at barriers, so plain arithmetic is atomic. Sums of integers wrap. */
#define BB_EMU_ATOMIC(name, result)                                                                                    \
    template <class T>                                                                                                 \
    static inline T name(T *address, std::common_type_t<T> value)                                                      \
    {                                                                                                                  \
        static_assert(sizeof(T) >= 4, "atomics are on words");                                                         \
        [[maybe_unused]] T old = *address;                                                                             \
        *address = (result);                                                                                           \
        return old;                                                                                                    \
    }
BB_EMU_ATOMIC(atomicAdd, (std::conditional_t<std::is_integral_v<T>, uint64_t, T>(old) + value))
BB_EMU_ATOMIC(atomicAnd, (old & value))
BB_EMU_ATOMIC(atomicOr, old | value)
BB_EMU_ATOMIC(atomicXor, old ^ value)
BB_EMU_ATOMIC(atomicMin, min(old, value))
BB_EMU_ATOMIC(atomicMax, max(old, value))
BB_EMU_ATOMIC(atomicExch, value)

static inline void __threadfence()
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

template <class T>
static inline T __ldg(const T *address)
{
    return *address;
}

static inline int __popc(unsigned x)
{
    return __builtin_popcount(x);
}

static inline int __ffs(int x)
{
    return __builtin_ffs(x);
}

static inline int __clz(int x)
{
    return x ? __builtin_clz(x) : 32;
}

static inline int __clzll(uint64_t x)
{
    return x ? __builtin_clzll(x) : 64;
}

static inline unsigned __brev(unsigned x)
{
    x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
    x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
    return __builtin_bswap32((x & 0x0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f));
}

static inline unsigned __byte_perm(unsigned x, unsigned y, unsigned selector)
{
    uint64_t bytes = uint64_t{y} << 32 | x;
    unsigned result = 0;
    for (int i = 0; i < 4; i++)
        result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
    return result;
}

static inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift)
{
    return (uint64_t{high} << 32 | low) << shift % 32 >> 32;
}

static inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift)
{
    return (uint64_t{high} << 32 | low) >> shift % 32;
}

static inline unsigned __umulhi(unsigned x, unsigned y)
{
    return uint64_t{x} * y >> 32;
}

/* Saturates, and gives 0 for NaN. */
static inline int __float2int_rn(float x)
{
    if (fabsf(x) < 0x1p31F)
        return static_cast<int>(rintf(x));
    return x > 0 ? INT32_MAX : x < 0 ? INT32_MIN : 0;
}

#define BB_EMU_REINTERPRET(name, From, To)                                                                             \
    static inline To name(From x)                                                                                      \
    {                                                                                                                  \
        return __builtin_bit_cast(To, x);                                                                              \
    }
BB_EMU_REINTERPRET(__float_as_uint, float, unsigned)
BB_EMU_REINTERPRET(__float_as_int, float, int)
BB_EMU_REINTERPRET(__uint_as_float, unsigned, float)
BB_EMU_REINTERPRET(__int_as_float, int, float)

/* As on a GPU, a divisor over 2^126 acts as an infinite one. */
static inline float __fdividef(float x, float y)
{
    return fabsf(y) > 0x1p126F ? x * copysignf(0, y) : x / y;
}

static inline float __frcp_rn(float x)
{
    return 1 / x;
}

static inline float __saturatef(float x)
{
    return fminf(fmaxf(x, 0), 1);
}

static inline float bb_emu_rsqrtf(float x)
{
    return static_cast<float>(1 / sqrt(double{x}));
}

static inline void bb_emu_sincospif(float x, float *sine, float *cosine)
{
    double angle = M_PI * remainder(double{x}, 2);
    *sine = static_cast<float>(sin(angle));
    *cosine = static_cast<float>(cos(angle));
}

/* The C library declares these names too, or does in its later versions. */
#define rsqrtf bb_emu_rsqrtf
#define sincospif bb_emu_sincospif
#define __sincosf sincosf
#define __sinf sinf
#define __cosf cosf
#define __expf expf
#define __logf logf
#define __fmaf_rn fmaf

#endif

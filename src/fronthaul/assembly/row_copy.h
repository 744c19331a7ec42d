/* Copying samples into a slot's rows. Any thread. */
#ifndef BB_FRONTHAUL_ASSEMBLY_ROW_COPY_H
#define BB_FRONTHAUL_ASSEMBLY_ROW_COPY_H

#include <string.h>

#include "nr/cell.h"

#ifdef __x86_64__
#include <immintrin.h>

/* A slot of this size has left the caches by the time its buffer is filled again. */
static inline bool bb_rows_go_past_caches(const struct bb_cell *cell)
{
    enum { UNCACHED_BYTES = 4 << 20 };
    return cell->split == BB_SPLIT_7_2 && bb_cell_row_offset(cell, BB_SYMBOLS, 0) >= UNCACHED_BYTES &&
           __builtin_cpu_supports("avx");
}

/* Writes whole cache lines without fetching them first. */
__attribute__((target("avx"))) static inline void bb_copy_past_caches(uint8_t *to, const uint8_t *from, size_t bytes)
{
    enum { LINE_BYTES = 64 };
    /* The lines at the ends are shared with other runs, and would hold up the stores behind them. */
    __builtin_prefetch(to, 1);
    __builtin_prefetch(to + bytes - 1, 1);
    size_t done = bytes < LINE_BYTES ? 0 : -(uintptr_t)to % LINE_BYTES;
    memcpy(to, from, done);
    for (; done + LINE_BYTES <= bytes; done += LINE_BYTES) {
        const __m256i_u *line = (const void *)(from + done);
        _mm256_stream_si256((void *)(to + done), _mm256_loadu_si256(line));
        _mm256_stream_si256((void *)(to + done + sizeof *line), _mm256_loadu_si256(line + 1));
    }
    memcpy(to + done, from + done, bytes - done);
}

#define bb_fence_streamed_stores _mm_sfence
#else
#define bb_rows_go_past_caches(cell) false
#define bb_copy_past_caches memcpy
#define bb_fence_streamed_stores() ((void)0)
#endif

/* If `uncached`, other threads may see the bytes only after bb_rows_publish. */
static inline void bb_rows_copy(bool uncached, uint8_t *to, const uint8_t *from, size_t bytes)
{
    if (uncached)
        bb_copy_past_caches(to, from, bytes);
    else
        memcpy(to, from, bytes);
}

static inline void bb_rows_publish(bool uncached)
{
    if (uncached)
        bb_fence_streamed_stores();
}

#endif

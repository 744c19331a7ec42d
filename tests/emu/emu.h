/*
 * The host emulation of CUDA, as a test sees it. Any thread may call it, and the stand-ins for the runtime, cuFFT and
 * cuBLAS. The first call reads these variables:
 *
 *   BBPOOL_EMULATED_GPUS   0 to 8 (2). With 0 there is no driver.
 *   BBPOOL_EMULATED_PEERS  0 or 1 (1): whether GPUs can be given access to each other's memory. With 2 they can, and
 *                          a copy into another GPU is dropped without an error, as behind some IOMMUs.
 *   BBPOOL_EMULATED_GRACE  with 1, the GPUs say that they use the host's page tables, as Grace Hopper does (0).
 *   BBPOOL_EMULATED_SMS    of each GPU (8).
 *   BBPOOL_EMULATED_GREEN  0 or 1 (1): whether the driver has green contexts. With 2 it has, and their streams refuse
 *                          the primary context's events, as the manuals before CUDA 13.1 would allow.
 *   BBPOOL_EMULATED_LIBRARY_US  0 to 1000 (0). Events with cudaEventBlockingSync, which time a library against our own
 *                          kernel, are 100 us apart, and this much more for each call of cuFFT or cuBLAS between them.
 *   CUDA_DEVICE_ORDER      unless it is PCI_BUS_ID, the last GPU on the bus counts as the fastest and comes first.
 *   CUDA_MODULE_LOADING    unless it is EAGER, a library loads its kernels when it is first given work on a GPU.
 *   BBPOOL_EMULATION_SEED  chooses the order of streams, blocks and threads (1).
 *   BBPOOL_EMULATION_FAIL  NAME:N makes call N of a function fail, counting from 1. With the name `kernel`, the Nth
 *                          kernel to run faults, which leaves its GPU with a sticky error. With `peer_copy`, the Nth
 *                          asynchronous call that copies into another GPU is refused.
 *   BBPOOL_EMULATION_DRY   with 1, kernels and the libraries' work are checked and counted, and not run (0).
 *   BBPOOL_EMULATION_FAULTS  a folder, for faults in a program that is running. They strike GPU I when it is next
 *                          polled: the file `errorI` fails that one call, `stickyI` leaves a sticky error, and the GPU
 *                          runs nothing for as long as there is a file `hangI`; calls that should wait for it do not.
 *
 * Work runs only when something waits for it or polls it. A bad argument gets CUDA's error code, and its reason on
 * stderr. A kernel's mistake ends the process; SIGSEGV means device memory touched by the host, by a GPU without peer
 * access, or out of bounds. It takes ASan to see every overrun, and UBSan to see misalignment.
 *
 * It does not show timing, races between blocks, __launch_bounds__, registers or the size of static shared memory.
 */
#ifndef BB_TESTS_EMU_EMU_H
#define BB_TESTS_EMU_EMU_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct bb_emu_counters {
    int64_t allocations;       /* of memory, pinned ranges, streams, events, plans, graphs and handles */
    int64_t releases;          /* of the same */
    int64_t synchronisations;  /* calls that may wait for a GPU */
    int64_t launches;          /* of kernels */
    int64_t work_calls;        /* that put work on a stream: launches, copies, fills, and those of cuFFT and cuBLAS */
    int64_t library_calls;     /* of those, the ones of cuFFT and cuBLAS */
    int64_t green_calls;       /* of the work calls, the ones on a stream of a green context */
    int64_t green_sms;         /* of the last such context */
    int64_t graph_launches;    /* among the work calls; `launches` counts their kernels */
    int64_t graph_updates;     /* calls that change a node of an executable graph */
    int64_t event_calls;       /* that put an event's record, or a wait for one, on a stream */
    int64_t timed_events;      /* those of the records that take the time */
    int64_t late_loads;        /* of a library's kernels or of a graph, by a call that gives it work */
    int64_t refusals;          /* calls with a bad argument */
    int64_t injected_failures; /* through BBPOOL_EMULATION_FAIL */
    /* Device memory that kernels have read, and that they have written, in distinct sectors of 32 bytes: those of each
     * launch, and those of each block. Only the counted module sees them. A library is taken to touch each of its
     * operands once. */
    int64_t bytes_by_launch, bytes_by_block;
};

void bb_emu_read_counters(struct bb_emu_counters *copy);

/* As a network card copies for a CUDA-aware MPI: at once, and to or from any memory. Returns whether a GPU's was in it.
 */
int bb_emu_copy_directly(void *to, const void *from, size_t bytes);

/* Finishes all work, clears sticky errors and the counters, and reads the environment again. */
void bb_emu_restart(void);

#ifdef __cplusplus
}
#endif

#endif

/* A device runs instructions from its lanes, on buffers in its own memory. The engine's thread fills its lanes and
 * takes their completions, and the device's own threads do the work. One thread at a time calls its functions, which
 * may be slow, while all that goes on. The CUDA module is built against this too. */
#ifndef BB_DEVICE_DEVICE_H
#define BB_DEVICE_DEVICE_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "base/bell.h"
#include "base/error.h"
#include "instr/profile.h"
#include "phy/pipeline.h"

/* Each direction of a cell has a place, and one that is replaced stays until its last slot is done. */
enum { BB_CELL_PLACES = 1024 };

enum { BB_POLL_NS = 2 * BB_MS };

/* One cell's memory on a device: a set of buffers for each slot in flight. */
struct bb_cell_setup {
    struct bb_cell cell;
    int slots;
    bool dump;  /* also keep what `bbpool decode --dump` writes */
    bool tuned; /* worth a slower start: touch all memory, and tune plans */
    /* A downlink has the lasting buffers of its uplink, which is added before it and outlives its last launch. */
    bool has_uplink;
    int uplink; /* its place */
};

/* A slot may take its cached buffers from another set than its own. So a device has a view of the cell's memory for
 * each pair of sets. The first views are the sets themselves. */
static inline int bb_setup_views(const struct bb_cell_setup *setup)
{
    return setup->slots * (bb_cached_buffers(&setup->cell) ? setup->slots : 1);
}

static inline int bb_setup_view(const struct bb_cell_setup *setup, int set, int lender)
{
    return set + (lender - set + setup->slots) % setup->slots * setup->slots;
}

/* A view's set is its index modulo `slots`. This is the one that has its cached buffers. */
static inline int bb_setup_lender(const struct bb_cell_setup *setup, int view)
{
    return (view + view / setup->slots) % setup->slots;
}

/* One slot's share of a launch. */
struct bb_work_item {
    uint16_t cell, set;    /* the cell's place, and which view of its sets of buffers the slot has */
    bool lost;             /* written by the device: its copy out could not be made, and the device is still sound */
    struct bb_range range; /* of a kernel */
    /* What load_plan, load, store and copy move: between the device's own buffers and `far`, which are the host's or,
     * on BB_ROUTE_PEER, those of a device that it reaches. */
    struct bb_piece piece;
    void *const *far;
    void *const *host; /* the slot's pinned buffers, by enum bb_buffer; the plan may be read there */
};

/* One stage, for a list of items. They may be of any cells and slots, and run in any order or at once. */
struct bb_launch {
    bb_stage_id stage;
    enum bb_route route; /* of a stage that moves data */
    int units;           /* that the scoreboard counts on */
    int16_t count;       /* at least 1 */
    int16_t parts;       /* a CPU cuts each item into at least so many, if it can; other work may run between them */
    bool watched;        /* another device may wait for it, so the engine is told of its completion at once */
    /* A later launch is on its lane already, and nothing on another is expected to wait for this one. So its
     * completion may be counted late, with that of a later one. */
    bool followed;
    int16_t time_weight; /* how many launches its run time stands for in statistics; with 0, a GPU does not time it */
    struct bb_work_item *items;   /* these stay in place until its completion has been taken */
    uint64_t after[BB_MAX_LANES]; /* it starts once each lane has completed this many, and its own all before it */
    int64_t latest_start_ns;
    /* Written by the device, before it counts the launch as completed. */
    int64_t run_ns;           /* or BB_UNTIMED, and then so are the next two */
    int64_t start_ns, end_ns; /* on the host's clock, as nearly as it knows them */
    int64_t submit_ns;        /* that its host thread spent on it; 0 if it has none */
};

/* Launch n of a lane, from 0, is at n % BB_LANE_DEPTH. Whatever it is to wait for was submitted before it. */
struct bb_lane {
    struct bb_launch launches[BB_LANE_DEPTH];
    /* A ring for the launches' lists, with room to spare so that none need wrap. A device follows only their pointers.
     */
    struct bb_work_item items[BB_LANE_DEPTH + BB_LANE_JOINERS + BB_BATCH_ITEMS];
    int next_item;
    _Alignas(BB_CACHE_LINE) _Atomic uint64_t submitted; /* the engine writes this */
    _Alignas(BB_CACHE_LINE) _Atomic uint64_t completed; /* the device writes this */
};

/* Each kind of device begins with this struct. */
struct bb_device {
    char name[16];         /* cpu0, cuda1; given by the pool */
    char description[160]; /* for people */
    struct bb_profile profile;
    pthread_t *threads; /* that have been started */
    int thread_count;
    _Atomic int wake_fd; /* an eventfd, for bb_device_wake_engine */
    struct bb_bell bell; /* rung after launches were submitted */
    /* If set, it is rung instead. The one thread then serves other devices too, and outlives this one. */
    struct bb_bell *shared_bell;
    _Atomic int64_t pipeline_from_bytes; /* for a link to another host, as configured; 0 leaves it to the device */
    _Atomic bool polls; /* its threads have cores of their own, and may poll for BB_POLL_NS before they sleep */
    /* A GPU's thread never sleeps while `spins` is set, unless it is `throttled`: it has a real-time priority, and
     * Linux would stop it for a part of each second. */
    _Atomic bool spins, throttled;
    /* A device that fails writes `fault`, sets `failed`, wakes the engine, and completes nothing more. */
    _Atomic bool failed;
    struct bb_error fault;
    /* Once it has failed or was told to halt, it sets `quiet` and wakes the engine as soon as none of its work can
     * touch the memory of the host or of another device any more. A device that hangs may never get there. */
    _Atomic bool halting, quiet;
    bool fatal; /* set before `quiet`: its failure has left its kind of device unusable for the whole process */
    /* A cell's `place` is below BB_CELL_PLACES. After an error nothing of it is left. */
    bool (*add_cell)(struct bb_device *device, int place, const struct bb_cell_setup *setup, struct bb_error *error);
    /* It has no launch on any lane, or the device is quiet. A place that is empty stays so. */
    void (*remove_cell)(struct bb_device *device, int place);
    /* Makes host memory, from bb_memory_allocate, fit for this device's copies, until `unpin` or its end. Pinning a
     * range again does nothing. Unpinning may stall every GPU. They may be NULL. */
    bool (*pin)(struct bb_device *device, void *memory, size_t bytes, struct bb_error *error);
    void (*unpin)(struct bb_device *device, const void *memory);
    /* A view's buffers in its memory, by enum bb_buffer. */
    void *const *(*buffers)(const struct bb_device *device, int cell, int set);
    /* Lets it copy straight into another device, if it can. False if it cannot, which is no error. */
    bool (*reach)(struct bb_device *device, const struct bb_device *other);
    /* For each type, the tiles of a cell that keep one unit busy, from its kernel's grid and occupancy. May be NULL. */
    const float *(*occupancy)(const struct bb_device *device, int cell);
    /* Lets the engine's thread take the place of the device's only worker, until nothing is left that can start. False
     * if there was no such work, or that worker is at it. May be NULL. */
    bool (*work_here)(struct bb_device *device);
    /* Halts it, and waits until it is quiet. Work that is still queued may be left undone. Every device that may copy
     * into it must be quiet first. */
    void (*destroy)(struct bb_device *device);
    struct bb_lane lanes[BB_MAX_LANES];
};

/* Tells the engine that there are completions to take. */
static inline void bb_device_wake_engine(const struct bb_device *device)
{
    /* This fails only if the engine has 2^64 such calls to catch up on. */
    eventfd_write(atomic_load(&device->wake_fd), 1);
}

/* Wakes up to so many of its threads. */
static inline void bb_device_ring(struct bb_device *device, int threads)
{
    bb_bell_ring(device->shared_bell ? device->shared_bell : &device->bell, threads);
}

/* Never waits. */
static inline void bb_device_halt(struct bb_device *device)
{
    atomic_store(&device->halting, true);
    bb_device_ring(device, device->thread_count);
}

/* Halts it, and waits a few seconds for it to be quiet. */
static inline bool bb_device_halts_soon(struct bb_device *device)
{
    bb_device_halt(device);
    for (int64_t limit_ns = bb_now_ns() + 5 * BB_SECOND; !atomic_load(&device->quiet) && bb_now_ns() < limit_ns;)
        bb_sleep_until(bb_now_ns() + BB_MS);
    return atomic_load(&device->quiet);
}

/* Halts it, and waits until its threads have ended, or the shared one has let go of it. */
static inline void bb_device_stop(struct bb_device *device)
{
    bb_device_halt(device);
    while (device->shared_bell && !atomic_load(&device->quiet))
        bb_sleep_until(bb_now_ns() + 100 * BB_US);
    for (; !device->shared_bell && device->thread_count > 0; device->thread_count--)
        pthread_join(device->threads[device->thread_count - 1], NULL);
}

#endif

/* The bytes that a launch moves between hosts, as one sequence: each item's piece in the order of its buffers'
 * descriptors. The plan is left out, as it travels apart. Pure functions. */
#ifndef BB_DEVICE_REMOTE_PAYLOAD_H
#define BB_DEVICE_REMOTE_PAYLOAD_H

#include "device/device.h"

enum {
    /* Open MPI sends up to 64 KB over TCP without asking the receiver first, so neither side need be awake. */
    BB_CHUNK_BYTES = 63 << 10,
    BB_INLINE_BYTES = 32 << 10,
    BB_MOST_ONE_SHOT_BYTES = 32 << 20,
};

/* The items' `far` buffers hold it. With no items, it is whatever bytes are at hand. */
struct bb_payload {
    const struct bb_work_item *items;
    int count;
    const struct bb_cell *const *cells; /* by place */
    enum bb_layout layout;
};

enum bb_remote_method {
    BB_REMOTE_INLINE,    /* in one shot, in the message that announces it */
    BB_REMOTE_ONE_SHOT,  /* in one message of its own */
    BB_REMOTE_PIPELINED, /* in chunks, so that packing, sending and unpacking overlap */
    BB_REMOTE_DIRECT,    /* in chunks that each lie in one piece in the GPU's memory, which MPI then uses */
};

/* How it travels. All zeros is none. */
struct bb_manifest {
    size_t bytes;
    int messages; /* of its own */
    enum bb_remote_method method;
};

struct bb_manifest bb_manifest_of_chunks(size_t bytes);

/* Chooses by size. With `pipeline_from_bytes` 0, what is more than a chunk is pipelined. */
struct bb_manifest bb_payload_plan(const struct bb_payload *payload, size_t pipeline_from_bytes, bool may_go_direct);

/* These copy so many of its bytes, from `first` on. */
void bb_payload_pack(const struct bb_payload *payload, size_t first, size_t bytes, void *to);
void bb_payload_unpack(const struct bb_payload *payload, size_t first, size_t bytes, const void *from);

/* Where a byte lies. `*bytes` becomes how many of that many lie there in one piece. */
void *bb_payload_locate(const struct bb_payload *payload, size_t first, size_t *bytes);

#endif

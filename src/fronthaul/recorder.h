/* Keeps the packets or the MAC PDUs of one cell's next slots, for a capture. The threads that have them add to it,
 * without allocating or waiting; one other thread starts, stops and reads it. */
#ifndef BB_FRONTHAUL_RECORDER_H
#define BB_FRONTHAUL_RECORDER_H

#include <stdatomic.h>

#include "config/config.h"

enum { BB_RECORDER_BYTES = 64 << 20, BB_MOST_RECORD_BYTES = 1 << 18 };

/* All zeros is off. */
struct bb_recorder {
    _Atomic bool on;
    _Atomic int writers;

    char cell_name[BB_NAME_SIZE];
    struct bb_cell cell;
    int slots, ahead, behind;
    int64_t span_ns, wall_offset_ns;
    uint8_t *memory;

    _Atomic size_t used;
    _Atomic int64_t first; /* slot, within the cycle that packets show; negative until one has come */
    _Atomic bool complete, full;
    int64_t first_misfit_ns; /* or 0 */
};

/* What a record says of its frame, which follows it. */
struct bb_record {
    int64_t time_ns; /* since 1970 */
    int length;
    int slot; /* from the first; -1 if the frame does not show one of them */
};

bool bb_recorder_start(struct bb_recorder *recorder, const struct bb_cell_config *cell, int slots,
                       struct bb_error *error);

static inline bool bb_recorder_is_on(const struct bb_recorder *recorder)
{
    return atomic_load_explicit(&recorder->on, memory_order_relaxed);
}

/* Whether it is on, for that cell. */
bool bb_recorder_is_for(struct bb_recorder *recorder, const char *cell_name);

/* Those that the cell refused, or that came early, are kept whichever slot they name. */
enum bb_packet_kind { BB_PACKET_SENT, BB_PACKET_TAKEN, BB_PACKET_MISFIT };

/* An Ethernet frame in two parts, of which the first holds at least its header. */
void bb_recorder_add(struct bb_recorder *recorder, const char *cell_name, enum bb_packet_kind kind, int64_t time_ns,
                     const uint8_t *head, size_t head_length, const uint8_t *rest, size_t rest_length);

/* For a recorder of MAC PDUs, which takes no packets. With 0 `slots` it is never complete. */
void bb_recorder_add_pdu(struct bb_recorder *recorder, const char *cell_name, int64_t number, const uint8_t *head,
                         size_t head_length, const uint8_t *rest, size_t rest_length);

/* True once nothing is being added any more. */
bool bb_recorder_stop(struct bb_recorder *recorder);

/* After that: its records by time, in a list to be freed. NULL if out of memory. */
const struct bb_record **bb_recorder_list(const struct bb_recorder *recorder, size_t *count);

void bb_recorder_free(struct bb_recorder *recorder);

#endif

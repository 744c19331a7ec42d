#include "fronthaul/recorder.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "fronthaul/wire/ethernet.h"
#include "fronthaul/wire/oran.h"

/* Packets may be out of order by so many slots. Those much further off are of another radio. */
enum { STRAGGLING_SLOTS = 2, NEAR_SLOTS = 64, UNKNOWN = -1 };

bool bb_recorder_start(struct bb_recorder *recorder, const struct bb_cell_config *cell, int slots,
                       struct bb_error *error)
{
    if (!(recorder->memory = bb_memory_allocate(BB_RECORDER_BYTES, true, error)))
        return false;
    recorder->wall_offset_ns = bb_wall_offset_ns();
    memcpy(recorder->cell_name, cell->name, sizeof cell->name);
    recorder->cell = cell->cell;
    recorder->slots = slots;
    /* What is sent for a slot leaves before it, and so the first is one that nothing has been sent for yet. */
    int ahead_us =
        bb_max(cell->downlink.max_layers ? cell->downlink.deadline_us : 0, cell->fronthaul.wire.t1a_cp_ul.max_us);
    recorder->ahead = STRAGGLING_SLOTS + (int)(ahead_us * BB_US / bb_cell_slot_ns(&cell->cell)) + 1;
    recorder->ahead += bb_cell_is_lockstep(cell) ? BB_MAX_SLOTS_AHEAD : 0;
    int srs_us = cell->cell.array ? cell->fronthaul.wire.ta4_srs.max_us : 0;
    recorder->behind = STRAGGLING_SLOTS + (int)ceil((double)srs_us * BB_US / (double)bb_cell_slot_ns(&cell->cell));
    recorder->span_ns = (int64_t)((double)(slots * bb_cell_slot_ns(&cell->cell)) * cell->fronthaul.time_scale);
    recorder->first_misfit_ns = 0;
    recorder->used = 0;
    recorder->first = UNKNOWN;
    recorder->complete = recorder->full = false;
    atomic_store(&recorder->on, true);
    return true;
}

static int64_t cycle_of(const struct bb_cell *cell)
{
    return (int64_t)BB_ORAN_FRAMES * bb_cell_slots_per_frame(cell);
}

/* Within the cycle, or UNKNOWN. Only the headers are read, so the frame need not be in one piece. */
static int64_t slot_of(const struct bb_cell *cell, const uint8_t *head, size_t head_length, const uint8_t *rest,
                       size_t rest_length)
{
    struct bb_frame frame;
    struct bb_ecpri_message samples;
    struct bb_oran_message message;
    if (!bb_frame_parse(head, head_length, &frame))
        return UNKNOWN;
    const uint8_t *bytes = frame.length ? frame.payload : rest;
    size_t length = frame.length + rest_length;
    if (cell->split == BB_SPLIT_8)
        return bb_ecpri_parse(bytes, length, &samples) == BB_ECPRI_OK
                   ? ((int64_t)samples.frame * bb_cell_slots_per_frame(cell) + samples.slot) % cycle_of(cell)
                   : UNKNOWN;
    return bb_oran_parse(bytes, length, &message) == BB_ECPRI_OK
               ? (message.frame * 10 + message.subframe) * (cell->scs_khz / 15) + message.slot
               : UNKNOWN;
}

/* False if the packet is of a slot just before those wanted, or just after. */
static bool is_wanted(struct bb_recorder *recorder, bool sent, int64_t number, int *slot)
{
    int64_t first = UNKNOWN, cycle = cycle_of(&recorder->cell);
    *slot = UNKNOWN;
    if (number == UNKNOWN)
        return true;
    int64_t own_first = (number + recorder->ahead) % cycle;
    if (atomic_compare_exchange_strong(&recorder->first, &first, own_first))
        first = own_first;
    int64_t since = (number - first + cycle + cycle / 4) % cycle - cycle / 4;
    if (since < -recorder->ahead - NEAR_SLOTS ||
        since > recorder->slots + recorder->ahead + NEAR_SLOTS + BB_MAX_TDD_SLOTS)
        return true;
    if (since >= recorder->slots + recorder->behind + (sent ? recorder->ahead + STRAGGLING_SLOTS : 0)) {
        /* When a radio restarts, what is still sent by its old time can lie beyond slots that have yet to come. */
        if (atomic_load(&recorder->used) > 0)
            atomic_store(&recorder->complete, true);
        else
            atomic_store(&recorder->first, UNKNOWN);
    }
    *slot = (int)since;
    return since >= 0 && since < recorder->slots;
}

/* If nothing else comes, time counts the slots. */
static bool is_misfit_wanted(struct bb_recorder *recorder, int64_t time_ns)
{
    recorder->first_misfit_ns = recorder->first_misfit_ns ? recorder->first_misfit_ns : time_ns;
    if (atomic_load(&recorder->first) == UNKNOWN && time_ns - recorder->first_misfit_ns > recorder->span_ns)
        atomic_store(&recorder->complete, true);
    return !atomic_load(&recorder->complete);
}

static size_t size_of(size_t length)
{
    return bb_round_up(sizeof(struct bb_record) + length, sizeof(int64_t));
}

/* NULL if it is full. */
static struct bb_record *reserve(struct bb_recorder *recorder, size_t length)
{
    size_t used = atomic_load(&recorder->used);
    while (used + size_of(length) <= BB_RECORDER_BYTES && !atomic_load(&recorder->full))
        if (atomic_compare_exchange_weak(&recorder->used, &used, used + size_of(length)))
            return (struct bb_record *)(recorder->memory + used);
    atomic_store(&recorder->full, true);
    return NULL;
}

static void keep(struct bb_recorder *recorder, int64_t time_ns, int slot, const uint8_t *head, size_t head_length,
                 const uint8_t *rest, size_t rest_length)
{
    struct bb_record *record = reserve(recorder, head_length + rest_length);
    if (!record)
        return;
    *record = (struct bb_record){time_ns + recorder->wall_offset_ns, (int)(head_length + rest_length), slot};
    memcpy(record + 1, head, head_length);
    if (rest_length)
        memcpy((uint8_t *)(record + 1) + head_length, rest, rest_length);
}

/* The caller then leaves `writers` again, either way. */
static bool enter(struct bb_recorder *recorder, const char *cell_name)
{
    atomic_fetch_add(&recorder->writers, 1);
    return atomic_load(&recorder->on) && strcmp(cell_name, recorder->cell_name) == 0;
}

bool bb_recorder_is_for(struct bb_recorder *recorder, const char *cell_name)
{
    bool is_for = enter(recorder, cell_name);
    atomic_fetch_sub(&recorder->writers, 1);
    return is_for;
}

void bb_recorder_add(struct bb_recorder *recorder, const char *cell_name, enum bb_packet_kind kind, int64_t time_ns,
                     const uint8_t *head, size_t head_length, const uint8_t *rest, size_t rest_length)
{
    int slot = UNKNOWN;
    if (enter(recorder, cell_name) &&
        (kind == BB_PACKET_MISFIT ? is_misfit_wanted(recorder, time_ns)
                                  : is_wanted(recorder, kind == BB_PACKET_SENT,
                                              slot_of(&recorder->cell, head, head_length, rest, rest_length), &slot)))
        keep(recorder, time_ns, slot, head, head_length, rest, rest_length);
    atomic_fetch_sub(&recorder->writers, 1);
}

/* The downlink is ahead, so the uplink of the last slots comes after some downlink that is no longer wanted. */
void bb_recorder_add_pdu(struct bb_recorder *recorder, const char *cell_name, int64_t number, const uint8_t *head,
                         size_t head_length, const uint8_t *rest, size_t rest_length)
{
    if (enter(recorder, cell_name)) {
        atomic_compare_exchange_strong(&recorder->first, &(int64_t){UNKNOWN}, number);
        int64_t since = number - atomic_load(&recorder->first);
        if (!recorder->slots || (since >= 0 && since < recorder->slots))
            keep(recorder, bb_now_ns(), (int)bb_min64(bb_max64(since, 0), INT32_MAX - 1), head, head_length, rest,
                 rest_length);
        else if (since >= recorder->slots + NEAR_SLOTS)
            atomic_store(&recorder->complete, true);
    }
    atomic_fetch_sub(&recorder->writers, 1);
}

bool bb_recorder_stop(struct bb_recorder *recorder)
{
    atomic_store(&recorder->on, false);
    return atomic_load(&recorder->writers) == 0;
}

static int by_time(const void *a, const void *b)
{
    const struct bb_record *first = *(const struct bb_record *const *)a, *second = *(const struct bb_record *const *)b;
    if (first->time_ns != second->time_ns)
        return first->time_ns < second->time_ns ? -1 : 1;
    return (first > second) - (first < second);
}

const struct bb_record **bb_recorder_list(const struct bb_recorder *recorder, size_t *count)
{
    const struct bb_record **list = malloc((recorder->used / size_of(0) + 1) * sizeof(void *));
    *count = 0;
    for (size_t at = 0; list && at < recorder->used; at += size_of((size_t)list[(*count)++]->length))
        list[*count] = (const struct bb_record *)(recorder->memory + at);
    if (list)
        qsort(list, *count, sizeof(void *), by_time);
    return list;
}

void bb_recorder_free(struct bb_recorder *recorder)
{
    free(recorder->memory);
    recorder->memory = NULL;
}

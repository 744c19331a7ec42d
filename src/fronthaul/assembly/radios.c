/* The assembler's radios, where a cell has several: which are lost and left out of its slots, and when they are back.
 */
#include "fronthaul/assembly/assembler_state.h"

/* One slot might be a burst of loss. */
enum { SLOTS_TO_LOSE = 2 };

static void set_lost(struct bb_assembler *assembler, int index, bool lost)
{
    const struct bb_wire_radio *radio = &assembler->dissector.wire.radios[index];
    assembler->silent_slots[index] = 0;
    assembler->lost_radios = (assembler->lost_radios & ~(1u << index)) | (unsigned)lost << index;
    bb_counter_set(&assembler->stats.lost_radios, assembler->lost_radios);
    bb_counter_add(&assembler->stats.radios[index].losses, lost);
    if (assembler->prach)
        bb_prach_store_leave_out(assembler->prach, radio->first[BB_UPLINK], radio->antennas[BB_UPLINK], lost);
}

void bb_radios_leave_out(const struct bb_assembler *assembler, struct bb_open_slot *slot)
{
    slot->heard_radios = 0;
    slot->left_out_radios = assembler->lost_radios;
    BB_EACH_BIT (index, slot->left_out_radios) {
        const struct bb_wire_radio *radio = &assembler->dissector.wire.radios[index];
        bb_open_slot_leave_out(slot, radio->first[BB_UPLINK], radio->antennas[BB_UPLINK]);
    }
}

void bb_radios_judge(struct bb_assembler *assembler, const struct bb_open_slot *slot)
{
    if (assembler->options.offline || assembler->cell.direction != BB_UPLINK)
        return;
    int count = assembler->dissector.wire.radio_count;
    unsigned all = (1u << count) - 1, heard = slot->missing_samples ? slot->heard_radios : all & ~slot->left_out_radios;
    for (int index = 0; index < count; index++) {
        bool silent = !(heard >> index & 1);
        bb_counter_add(silent ? &assembler->stats.radios[index].slots_without : &assembler->stats.radios[index].slots,
                       1);
        if (!silent)
            assembler->silent_slots[index] = 0;
        else if (!((slot->left_out_radios | assembler->lost_radios) >> index & 1) && heard & ~assembler->lost_radios &&
                 ++assembler->silent_slots[index] >= SLOTS_TO_LOSE)
            set_lost(assembler, index, true);
    }
}

/* A radio that starts again may have any idea of the time at first, and must not take the others' stream with it. */
bool bb_radios_refuse_lost(struct bb_assembler *assembler, const struct bb_run *packet)
{
    int64_t slot_ns = assembler->options.slot_ns;
    bool others_go_on = packet->arrival_ns - assembler->fitted_ns < assembler->probation.pace.window_slots * slot_ns;
    int64_t due_ns = bb_air_clock_start(&assembler->clock, packet->number) + packet->symbol * slot_ns / BB_SYMBOLS +
                     (assembler->by_system ? assembler->window_max_ns : slot_ns / BB_SYMBOLS);
    bool late = packet->arrival_ns > due_ns + assembler->options.wait_ns,
         early = packet->arrival_ns <
                 due_ns - (assembler->period + 1) * slot_ns - (assembler->window_max_ns - assembler->window_min_ns);
    /* The clock may lag a stream that is held up, so the slots that the others send are in time whatever it says. */
    bool in_step = packet->number >= assembler->newest && packet->number <= assembler->newest + assembler->period;
    if (others_go_on && !in_step && (late || early)) {
        bb_assembler_count_one(assembler, late ? BB_REFUSED_LATE : BB_REFUSED_EARLY);
        return true;
    }
    set_lost(assembler, packet->radio, false);
    return false;
}

#include "fronthaul/assembly/counters.h"

static const char *const counter_names[BB_RX_COUNTERS] = {
    [BB_RX_PACKETS] = "packets",
    [BB_RX_BYTES] = "bytes",
    [BB_RX_CONTROL] = "control_messages",
    [BB_RX_OUT_OF_SEQUENCE] = "out_of_sequence",
    [BB_RX_UNASKED] = "unasked",
    [BB_REFUSED_SHORT] = "refused_short",
    [BB_REFUSED_BAD_REVISION] = "refused_bad_revision",
    [BB_REFUSED_BAD_TYPE] = "refused_bad_type",
    [BB_REFUSED_BAD_SIZE] = "refused_bad_size",
    [BB_REFUSED_BAD_ANTENNA] = "refused_bad_antenna",
    [BB_REFUSED_BAD_POSITION] = "refused_bad_position",
    [BB_REFUSED_NOT_UPLINK] = "refused_not_uplink",
    [BB_REFUSED_BAD_COMPRESSION] = "refused_bad_compression",
    [BB_REFUSED_BAD_EXTENSION] = "refused_bad_extension",
    [BB_REFUSED_OTHER_RADIO] = "refused_other_radio",
    [BB_REFUSED_OTHER_VLAN] = "refused_other_vlan",
    [BB_REFUSED_OTHER_CHANNEL] = "refused_other_channel",
    [BB_REFUSED_DUPLICATE] = "refused_duplicate",
    [BB_REFUSED_LATE] = "refused_late",
    [BB_REFUSED_EARLY] = "refused_early",
    [BB_REFUSED_OTHER_STREAM] = "refused_other_stream",
    [BB_REFUSED_NO_BUFFER] = "refused_no_buffer",
    [BB_REFUSED_UNWANTED] = "refused_unwanted",
    [BB_REFUSED_STOPPED] = "refused_stopped",
    [BB_SLOTS_COMPLETE] = "slots_complete",
    [BB_SLOTS_INCOMPLETE] = "slots_incomplete",
    [BB_SLOTS_MISSING] = "slots_missing",
    [BB_SLOTS_NO_BUFFER] = "slots_no_buffer",
    [BB_SLOTS_UNWANTED] = "slots_unwanted",
    [BB_SLOTS_STOPPED] = "slots_stopped",
    [BB_RX_RESTARTS] = "restarts",
};

const char *bb_rx_counter_name(enum bb_rx_counter counter)
{
    return counter_names[counter];
}

void bb_rx_copy_counts(struct bb_rx_stats *to, const struct bb_rx_stats *from)
{
    for (enum bb_rx_counter i = 0; i < BB_RX_COUNTERS; i++)
        bb_counter_set(&to->counts[i], bb_rx_count(from, i));
    for (int i = 0; i < BB_MAX_RADIOS; i++) {
        bb_counter_set(&to->radios[i].slots, bb_counter_get(&from->radios[i].slots));
        bb_counter_set(&to->radios[i].slots_without, bb_counter_get(&from->radios[i].slots_without));
        bb_counter_set(&to->radios[i].losses, bb_counter_get(&from->radios[i].losses));
    }
}

#include "control/symptoms.h"

#include <stdio.h>

void bb_crc_watch_look(struct bb_crc_watch *watch, struct bb_crc_counts counts, bool has_mac, int64_t now_ns,
                       int64_t span_ns)
{
    if (counts.ok + counts.failed != watch->seen.ok + watch->seen.failed)
        watch->grew_ns = now_ns;
    watch->seen = counts;
    int64_t ok = (int64_t)(counts.ok - watch->judged.ok);
    int64_t silent = (int64_t)(counts.undetected - watch->judged.undetected);
    int64_t heard = ok + (int64_t)(counts.failed - watch->judged.failed) - silent;
    bool idle = now_ns - watch->grew_ns >= span_ns;
    bool all_silent = !ok && silent >= (has_mac ? BB_SILENT_BLOCKS_TO_JUDGE_A_MAC : BB_BLOCKS_TO_JUDGE);
    if (!idle && (now_ns - watch->judged_ns < span_ns || (!ok && heard < BB_BLOCKS_TO_JUDGE && !all_silent)))
        return;
    /* One good block shows that the cell can work, unless it is one among very many. */
    watch->fault = idle                           ? NULL
                   : all_silent && silent > heard ? "no block decodes, and no user is detected: "
                                                    "they are silent, or the pci or DM-RS differs"
                   : heard >= BB_BLOCKS_TO_JUDGE && 10 * ok < heard
                       ? "nearly every block fails its CRC: "
                         "compare the users' MCS and scrambling, and their SINR"
                       : NULL;
    watch->judged = counts;
    watch->judged_ns = now_ns;
}

/* The counts begin anew when a reload changes the cell. */
static uint64_t growth(uint64_t *last, const struct bb_counter *counter)
{
    uint64_t count = bb_counter_get(counter), more = count >= *last ? count - *last : count;
    *last = count;
    return more;
}

static const char *judge_running_mac(struct bb_mac_watch *watch, const struct bb_mac_stats *stats)
{
    uint64_t events[BB_MAC_EVENTS], most_refused = BB_BLOCKS_TO_JUDGE - 1;
    int refusal = -1;
    for (int i = 0; i < BB_MAC_EVENTS; i++)
        events[i] = growth(&watch->events[i], &stats->events[i]);
    for (int i = 0; i < BB_MAC_REFUSALS; i++) {
        uint64_t more = growth(&watch->refusals[i], &stats->refusals[i]);
        refusal = more > most_refused ? i : refusal;
        most_refused = more > most_refused ? more : most_refused;
    }
    if (events[BB_MAC_SLOTS_SKIPPED] > events[BB_MAC_SLOTS])
        return "its MAC is not reading its slot indications";
    if (refusal < 0 || events[BB_MAC_PUSCH] + events[BB_MAC_PDSCH] + events[BB_MAC_SRS])
        return NULL;
    snprintf(watch->text, sizeof watch->text, "its MAC's requests are all refused (%s)", bb_mac_refusal_names[refusal]);
    return watch->text;
}

void bb_mac_watch_look(struct bb_mac_watch *watch, const struct bb_mac_stats *stats, int64_t now_ns, int64_t span_ns)
{
    enum bb_mac_state state = stats ? atomic_load(&stats->state) : BB_MAC_ABSENT;
    if (state != BB_MAC_RUNNING) {
        watch->fault = state == BB_MAC_ABSENT ? "no MAC is connected" : "its MAC is connected, but not running";
        watch->judged_ns = 0;
    } else if (!watch->judged_ns || now_ns - watch->judged_ns >= span_ns) {
        /* What was counted before this MAC started says nothing about it. */
        const char *fault = judge_running_mac(watch, stats);
        watch->fault = watch->judged_ns ? fault : NULL;
        watch->judged_ns = now_ns;
    }
}

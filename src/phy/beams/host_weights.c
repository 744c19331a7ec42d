#include "phy/beams/host_weights.h"

struct bb_host_weights_entry *bb_host_weights_take(struct bb_host_weights *weights, uint64_t key, bool may_reuse)
{
    struct bb_host_weights_entry *victim = NULL;
    for (struct bb_host_weights_entry *entry = weights->entries; entry < weights->entries + weights->count; entry++) {
        if (may_reuse && entry->is_filled && entry->key == key) {
            entry->holds++;
            return entry;
        }
        if (!entry->holds && (!victim || (victim->is_filled && !entry->is_filled)))
            victim = entry;
    }
    if (victim)
        *victim = (struct bb_host_weights_entry){key, .holds = 1, .bundles = victim->bundles};
    return victim;
}

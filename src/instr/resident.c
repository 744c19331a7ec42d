#include "instr/resident.h"

static int size_of(const struct bb_lease *lease)
{
    return lease ? lease->cache->size : 0;
}

static bool covers(struct bb_span outer, struct bb_span inner)
{
    return outer.first <= inner.first && outer.end >= inner.end;
}

int bb_resident_find(const struct bb_job *job, int device, struct bb_span prbs)
{
    for (int i = 0; i < size_of(job->lease); i++) {
        const struct bb_cache_entry *entry = &job->lease->cache->entries[device][i];
        if (entry->key == job->lease->key && covers(entry->prbs, prbs))
            return i;
    }
    return BB_NONE;
}

struct bb_span bb_resident_from(const struct bb_job *job, int device, int prb)
{
    struct bb_cache_entry best = {0};
    for (int i = 0; i < size_of(job->lease); i++) {
        const struct bb_cache_entry *entry = &job->lease->cache->entries[device][i];
        if (entry->key == job->lease->key && entry->prbs.first == prb && entry->used > best.used)
            best = *entry;
    }
    return best.prbs;
}

int bb_resident_victim(const struct bb_job *job, int device)
{
    int victim = BB_NONE;
    for (int i = 0; i < size_of(job->lease); i++) {
        const struct bb_cache_entry *entries = job->lease->cache->entries[device];
        if (!entries[i].holds && (victim == BB_NONE || entries[i].used < entries[victim].used))
            victim = i;
    }
    return victim;
}

/* All that is wanted, if what is there lies in the middle of it. */
static struct bb_span without(struct bb_span wanted, struct bb_span there)
{
    if (there.first <= wanted.first)
        return bb_span_of(bb_max(wanted.first, there.end), wanted.end);
    return there.end >= wanted.end ? bb_span_of(wanted.first, bb_min(wanted.end, there.first)) : wanted;
}

/* Items between two that it lacks come again, which takes less time than a launch for each. */
struct bb_piece bb_resident_lacking(const struct bb_job *job, int device, struct bb_span prbs)
{
    struct bb_piece all = job->whole[BB_STAGE_COPY].piece, lacking = {all.buffers, {.symbols = 0}};
    all.tiles.prbs = prbs;
    if (!job->lease)
        return job->whole[BB_STAGE_COPY].work > 0 ? all : lacking;
    for (int item = 0; item < job->lease->items; item++) {
        if (!job->lease->reads[item])
            continue;
        all.tiles.prbs = without(prbs, job->lease->reads[item]->prbs[device]);
        all.tiles.blocks = bb_span_of(item, item + 1);
        if (bb_span_length(all.tiles.prbs))
            lacking.tiles = bb_tiles_around(lacking.tiles, all.tiles);
    }
    return lacking;
}

bb_stage_set bb_resident_stages(const struct bb_job *job, int device, const struct bb_profile *profile,
                                struct bb_instr *copy)
{
    bb_stage_set stages = bb_job_stages_on(job, profile->is_gpu), others = stages & ~BB_RUNS(COPY);
    if (stages == others)
        return stages;
    if (bb_resident_find(job, device, job->granted.prbs) != BB_NONE)
        return others & ~BB_BIT(job->pipeline->cached);
    if (!bb_profile_has_links(profile))
        return others;
    struct bb_piece lacking = bb_resident_lacking(job, device, job->granted.prbs);
    if (bb_tiles_empty(lacking.tiles))
        return others;
    *copy = bb_job_move(job, BB_STAGE_COPY, BB_ROUTE_IN, lacking);
    return stages;
}

/* The cached stage, or a copy of its results on their way to another member. */
static bool fills_entries(const struct bb_job *job, const struct bb_instr *instr)
{
    const struct bb_stage *cached = &job->pipeline->stages[job->pipeline->cached];
    return instr->stage == cached->id || (instr->stage == BB_STAGE_COPY && instr->piece.buffers & cached->writes);
}

static struct bb_cache_entry *entry_of(const struct bb_lease *lease, int device)
{
    return &lease->cache->entries[device][lease->use.entries[device]];
}

void bb_resident_claim(const struct bb_job *job, const struct bb_graph *graph)
{
    struct bb_lease *lease = job->lease;
    if (!lease)
        return;
    lease->use = graph->cache_use;
    BB_EACH_BIT (device, lease->use.devices) {
        struct bb_cache_entry *entry = entry_of(lease, device);
        if (lease->use.fills >> device & 1)
            *entry = (struct bb_cache_entry){.key = lease->key};
        else
            entry->used = ++lease->cache->clock;
        entry->holds++;
    }
    lease->unfinished = 0;
    for (int i = 0; lease->use.fills && i < graph->count; i++)
        lease->unfinished += fills_entries(job, &graph->nodes[i].instr);
}

static void note_fetched(const struct bb_lease *lease, int device, struct bb_tiles tiles)
{
    for (int item = tiles.blocks.first; item < tiles.blocks.end; item++) {
        if (!lease->reads[item])
            continue;
        struct bb_span *there = &lease->reads[item]->prbs[device];
        if (there->first <= tiles.prbs.end && tiles.prbs.first <= there->end)
            *there = bb_span_around(*there, tiles.prbs);
        else if (bb_span_length(tiles.prbs) >= bb_span_length(*there))
            *there = tiles.prbs;
    }
}

void bb_resident_finished(const struct bb_job *job, const struct bb_node *node)
{
    struct bb_lease *lease = job->lease;
    const struct bb_instr *instr = &node->instr;
    if (!lease)
        return;
    if (bb_resident_is_fetch(job, instr))
        note_fetched(lease, node->device, instr->piece.tiles);
    bool stores_items = instr->stage == BB_STAGE_STORE && instr->piece.buffers & job->pipeline->mirrored;
    for (int item = 0; stores_items && item < lease->items; item++)
        if (lease->writes[item])
            lease->writes[item]->prbs[node->device] = bb_span_of(0, INT16_MAX);
    if (!lease->unfinished || !fills_entries(job, instr) || --lease->unfinished > 0)
        return;
    BB_EACH_BIT (device, lease->use.fills) {
        entry_of(lease, device)->prbs = lease->use.prbs[device];
        entry_of(lease, device)->used = ++lease->cache->clock;
    }
}

void bb_lease_end(struct bb_lease *lease)
{
    BB_EACH_BIT (device, lease->use.devices)
        entry_of(lease, device)->holds--;
    lease->use.devices = lease->use.fills = 0;
}

void bb_cache_forget(struct bb_cache *cache, int device)
{
    for (struct bb_cache_entry *entry = cache->entries[device]; entry < cache->entries[device] + cache->size; entry++)
        *entry = (struct bb_cache_entry){.holds = entry->holds};
}

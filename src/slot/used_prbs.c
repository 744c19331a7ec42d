#include "slot/used_prbs.h"

enum { LEAST_GAP = 3 }; /* of PRBs. A narrower one takes less time to copy than to leave out */

void bb_prb_use_add(struct bb_prb_use *use, struct bb_extent box)
{
    for (int prb = box.prb_start; prb < box.prb_start + box.prbs; prb++)
        use->symbols[prb] |= (uint16_t)box.symbols;
}

static struct bb_extent around(struct bb_extent low, struct bb_extent high)
{
    return (struct bb_extent){low.symbols | high.symbols, low.prb_start, high.prb_start + high.prbs - low.prb_start};
}

static int gap_after(const struct bb_extent *box)
{
    return box[1].prb_start - box[0].prb_start - box[0].prbs;
}

/* The runs of PRBs that are used in some symbols. Where there is no room for more, the nearest two become one. */
static int find_runs(const struct bb_prb_use *use, unsigned symbols, int most, struct bb_extent *boxes)
{
    struct bb_extent runs[BB_MAX_USED_BOXES + 1];
    int count = 0;
    for (int prb = 0; prb < BB_MAX_PRBS; prb++) {
        if (!(use->symbols[prb] & symbols))
            continue;
        runs[count++] = (struct bb_extent){use->symbols[prb] & symbols, prb, 1};
        int nearest = count - 2;
        for (int i = 0; count > most && i < count - 2; i++)
            nearest = gap_after(&runs[i]) < gap_after(&runs[nearest]) ? i : nearest;
        if (count < 2 || (count <= most && gap_after(&runs[nearest]) >= LEAST_GAP))
            continue;
        runs[nearest] = around(runs[nearest], runs[nearest + 1]);
        for (count--; ++nearest < count;)
            runs[nearest] = runs[nearest + 1];
    }
    for (int i = 0; i < count; i++)
        boxes[i] = runs[i];
    return count;
}

void bb_plan_find_used(struct bb_plan *plan, struct bb_prb_use *use)
{
    /* Some stages read all of the slot's DM-RS symbols on each user's PRBs. */
    for (const struct bb_region *region = plan->regions; region < plan->regions + plan->region_count; region++)
        bb_prb_use_add(use, (struct bb_extent){plan->symbols, region->prb_start, region->prbs});
    int first = BB_MAX_PRBS, end = 0;
    for (const struct bb_srs_port *port = plan->srs; port < plan->srs + plan->srs_count; port++) {
        first = bb_min(first, port->prb_start);
        end = bb_max(end, port->prb_start + port->prbs);
    }
    bb_prb_use_add(use, (struct bb_extent){plan->srs_symbols, first, end - first});
    int count = find_runs(use, ~plan->srs_symbols, BB_MAX_USED_BOXES - 1, plan->used);
    count += plan->srs_symbols ? find_runs(use, plan->srs_symbols, 1, plan->used + count) : 0;
    /* A slot with an SRS is taken to be on every PRB. */
    bool is_whole = count == 1 && !plan->srs_symbols && plan->used->symbols == bb_symbols_around(plan->used->symbols) &&
                    !plan->lists[BB_PRACH].count;
    plan->used_count = is_whole ? 0 : count;
}

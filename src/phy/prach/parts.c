#include "phy/prach/parts.h"

#include "kernels/prach/demodulate.h"

int bb_prach_page_count(const struct bb_cell *cell)
{
    bool has_parts = bb_cell_takes_prach(cell) && cell->split == BB_SPLIT_8 && cell->scs_khz <= 60;
    return has_parts ? BB_MAX_PRACH_FDM * (4 * cell->scs_khz / 15 + 2) : 0;
}

static bool is_of(const struct bb_prach_page *page, const struct bb_planned_prach *own)
{
    return page->awaited && page->number == own->number && page->prach.format == own->prach.format &&
           page->prach.symbol_start == own->prach.symbol_start && page->prach.prb_start == own->prach.prb_start;
}

static void stop_awaiting(struct bb_prach_pages *pages, struct bb_prach_page *page)
{
    pages->awaited -= page->awaited;
    page->awaited = false;
}

/* Slots come in order, so the last slot of these will never come. Numbers begin anew when a radio restarts. */
static void expire(struct bb_prach_pages *pages, int64_t number)
{
    for (struct bb_prach_page *page = pages->pages; pages->awaited && page < pages->pages + BB_MAX_PRACH_PAGES; page++)
        if (number > page->last || number <= page->number + page->prach.slots_ago)
            stop_awaiting(pages, page);
}

static void give_pages(struct bb_prach_pages *pages, struct bb_planned_prach *own, const struct bb_cell *cell)
{
    int64_t last = own->number + bb_prach_slots(cell, &own->prach, own->number) - 1;
    for (int segment = 0, page = 0, count = bb_prach_page_count(cell); segment < own->segments; segment++) {
        while (page < count && (pages->pages[page].holds || pages->pages[page].awaited))
            page++;
        if (page == count || !bb_prach_segment_samples(own, segment))
            continue;
        pages->pages[page] = (struct bb_prach_page){
            .awaited = true, .prach = own->prach, .number = own->number, .last = last, .segment = segment};
        pages->awaited++;
        own->later[segment] = (uint8_t)page;
    }
}

/* How many parts the earlier slots should have left. */
static int count_parts(const struct bb_planned_prach *own, const struct bb_cell *cell)
{
    struct bb_planned_prach earlier = *own;
    int parts = 0;
    for (int slot = own->prach.slots_ago - 1; slot >= 0; slot--) {
        earlier.slot_samples = bb_cell_slot_samples(cell, own->number + slot);
        earlier.window += earlier.slot_samples;
        for (int segment = 0; segment < own->segments; segment++)
            parts += bb_prach_segment_samples(&earlier, segment) > 0;
    }
    return parts;
}

/* In the order of their slots, so that the sum does not depend on which pages were free. */
static void find_pages(struct bb_prach_pages *pages, struct bb_planned_prach *own, const struct bb_cell *cell)
{
    for (int slot = 0; slot < own->prach.slots_ago; slot++)
        for (int i = 0, count = bb_prach_page_count(cell); i < count; i++) {
            struct bb_prach_page *page = &pages->pages[i];
            if (!is_of(page, own) || page->prach.slots_ago != slot || own->earlier_count == BB_MAX_PRACH_PARTS)
                continue;
            own->earlier[own->earlier_count++] = (struct bb_prach_part){(uint8_t)i, (uint8_t)page->segment};
            page->holds++;
            stop_awaiting(pages, page);
        }
    own->lost = own->earlier_count != count_parts(own, cell);
}

void bb_prach_pages_assign(struct bb_prach_pages *pages, struct bb_plan *plan, const struct bb_cell *cell)
{
    struct bb_planned_prach *all = (struct bb_planned_prach *)((char *)plan + plan->lists[BB_PRACH].offset);
    int count = cell->split == BB_SPLIT_8 ? plan->lists[BB_PRACH].count : 0; /* a radio sends whole repetitions */
    if (count)
        expire(pages, all->number + all->prach.slots_ago);
    for (struct bb_planned_prach *own = all; own < all + count; own++) {
        if (own->ends && own->prach.slots_ago)
            find_pages(pages, own, cell);
        if (!own->ends)
            give_pages(pages, own, cell);
        for (int segment = 0; segment < own->segments; segment++)
            if (own->later[segment] != BB_NO_PRACH_PAGE)
                pages->pages[own->later[segment]].holds++;
    }
}

void bb_prach_pages_hold(struct bb_prach_pages *pages, const struct bb_plan *plan, int change)
{
    for (int i = 0; i < plan->lists[BB_PRACH].count; i++) {
        const struct bb_planned_prach *own = &bb_plan_prachs(plan)[i];
        for (int part = 0; part < own->earlier_count; part++)
            pages->pages[own->earlier[part].page].holds += change;
        for (int segment = 0; segment < own->segments; segment++)
            if (own->later[segment] != BB_NO_PRACH_PAGE)
                pages->pages[own->later[segment]].holds += change;
    }
}

bool bb_prach_pages_pending(const struct bb_prach_pages *pages, const struct bb_plan *plan)
{
    for (int i = 0; i < plan->lists[BB_PRACH].count; i++) {
        const struct bb_planned_prach *own = &bb_plan_prachs(plan)[i];
        for (int part = 0; part < own->earlier_count; part++)
            if (pages->pages[own->earlier[part].page].state == BB_PRACH_PENDING)
                return true;
    }
    return false;
}

enum bb_prach_state bb_prach_pages_settle(struct bb_prach_pages *pages, const struct bb_planned_prach *own,
                                          enum bb_prach_state state)
{
    for (int segment = 0; segment < own->segments; segment++)
        if (own->later[segment] != BB_NO_PRACH_PAGE)
            pages->pages[own->later[segment]].state = state;
    for (int part = 0; part < own->earlier_count; part++)
        state = bb_min(state, pages->pages[own->earlier[part].page].state);
    return own->lost || state == BB_PRACH_PENDING ? BB_PRACH_LOST : state;
}

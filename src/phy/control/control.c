#include "phy/control/control.h"

enum { MOST_POWER_DB = 30 };

bool bb_control_check_symbols(const struct bb_cell *cell, int64_t number, unsigned symbols, const char *key,
                              struct bb_grant_fault *fault)
{
    unsigned downlink = bb_cell_symbols(cell, number);
    if (!(symbols & ~downlink))
        return true;
    if (!downlink)
        return bb_refuse(fault, "slot", "sfn %d slot %d has no downlink in tdd_pattern %s", bb_cell_sfn(cell, number),
                         bb_cell_slot_in_frame(cell, number), cell->tdd_pattern);
    struct bb_span span = bb_span_of_symbols(symbols);
    return bb_refuse(fault, key, "%d symbol%s from symbol %d end%s after the downlink of this S slot (symbols 0 to %d)",
                     bb_span_length(span), bb_span_length(span) > 1 ? "s" : "", span.first,
                     bb_span_length(span) > 1 ? "" : "s", bb_popcount(downlink) - 1);
}

bool bb_control_check_power(double power_db, struct bb_grant_fault *fault)
{
    return fabs(power_db) <= MOST_POWER_DB ||
           bb_refuse(fault, "power_db", "%g is out of range (%d to %d)", power_db, -MOST_POWER_DB, MOST_POWER_DB);
}

void bb_control_reserve(struct bb_reserved *reserved, const struct bb_re_set *res)
{
    struct bb_reservation run = {res->symbols, .subcarriers = {(uint16_t)res->subcarriers, (uint16_t)res->subcarriers}};
    for (int word = 0; word < BB_PRB_SET_WORDS; word++) {
        uint64_t prbs = res->prbs.words[word];
        BB_EACH_BIT (first, prbs & ~(prbs << 1)) {
            run.prb_start = 32 * word + first;
            run.prbs = __builtin_ctzll(~(prbs >> first));
            bb_reserve(reserved, &run);
        }
    }
}

float bb_control_amplitude(double power_db)
{
    return power_db == 0 ? 1 : exp2f((float)power_db * 0.16609640f); /* log2(10) / 20 */
}

struct bb_planned_control bb_control_plan(struct bb_plan *plan, struct bb_extent box,
                                          const struct bb_precoding *precoding, double power_db)
{
    bool on_all_antennas = precoding->count > 0;
    for (int i = 0; i < precoding->count; i++)
        on_all_antennas &= precoding->pmis[i] != 0;
    return (struct bb_planned_control){box, bb_plan_precoding(plan, precoding, box.prb_start),
                                       bb_control_amplitude(power_db), on_all_antennas};
}

void bb_control_add_cost(struct bb_amount *sum, const struct bb_cell *cell, const struct bb_planned_control *control,
                         struct bb_range range, float prbs, int ports)
{
    enum { MODULATION = 6, PRODUCT = 6 };
    struct bb_extent box = bb_control_within(control, range);
    float rows = prbs * (float)(box.prbs * bb_popcount(box.symbols)) / (float)control->box.prbs;
    int antennas = control->precoding.prg_prbs ? cell->antennas : ports;
    int each = control->precoding.prg_prbs ? PRODUCT + 2 * (ports - 1) : 1;
    sum->operations += rows * (float)(BB_SUBCARRIERS * (MODULATION + antennas * each));
    sum->bytes += rows * (float)(antennas * BB_ROW_BYTES);
}

/* The box round all of the slot's. */
static struct bb_tiles tiles_of(const struct bb_control_list *list, const struct bb_cell *cell,
                                const struct bb_plan *plan)
{
    const char *entry = bb_plan_entries(plan, &plan->lists[list->channel]);
    unsigned symbols = 0;
    int first = cell->prbs, end = 0;
    for (int i = 0; i < plan->lists[list->channel].count; i++, entry += list->entry_bytes) {
        const struct bb_extent *box = &((const struct bb_planned_control *)entry)->box;
        symbols |= box->symbols;
        first = bb_min(first, box->prb_start);
        end = bb_max(end, box->prb_start + box->prbs);
    }
    return bb_tiles_of_extent(cell, (struct bb_extent){symbols, first, end - first});
}

struct bb_channel_work bb_control_work(const struct bb_control_list *list, const struct bb_cell *cell,
                                       const struct bb_plan *plan)
{
    struct bb_channel_work work = {0};
    if (plan && !plan->lists[list->channel].count)
        return work;
    work.stages = work.fused_stages = BB_BIT(list->stage);
    work.tiles = plan ? tiles_of(list, cell, plan) : work.tiles;
    return work;
}

/* Each member writes what falls on the part of the grid that it makes. */
void bb_control_chain(const struct bb_control_list *list, struct bb_builder *builder)
{
    struct bb_tiles all = tiles_of(list, builder->job->cell, builder->job->plan);
    for (int m = 0; m < builder->cut->width; m++)
        bb_build_kernel(builder, m, list->stage, bb_tiles_common(all, builder->tiles[m][BB_PART_SPATIAL]));
}

void bb_control_report(struct bb_results *results)
{
    results->transmits |= results->common.outcome == BB_ON_TIME;
}

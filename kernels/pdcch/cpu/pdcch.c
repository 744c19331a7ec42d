#include "kernels/pdcch/cpu/stages.h"

#include "kernels/common/cpu/control_row.h"
#include "kernels/pdcch/pdcch.h"

static void make_steps(const struct bb_work *work, uint32_t c_init, int position, int bits, int count, uint64_t *steps)
{
    struct bb_gold gold = bb_gold_seek(&work->tables->gold, c_init, position);
    for (int i = 0; i < count; i++)
        steps[i] = bb_gold_next(&gold, bits);
}

/* The DCIs of a CORESET follow each other as a rule, and have the same pilots. */
static bool shares_pilots(const struct bb_planned_pdcch *a, const struct bb_planned_pdcch *b)
{
    bool same =
        b && a->first_pilot_bit == b->first_pilot_bit && a->map.prbs == b->map.prbs && a->map.symbols == b->map.symbols;
    for (int nth = 0; same && nth < a->map.symbols; nth++)
        same = a->dmrs_c_init[nth] == b->dmrs_c_init[nth];
    return same;
}

/* `bits` are those of the DCI before, if there is one. */
static void make_bits(const struct bb_work *work, const struct bb_planned_pdcch *pdcch,
                      const struct bb_planned_pdcch *before, struct bb_pdcch_bits *bits)
{
    bits->prbs = bb_cce_prbs(&pdcch->map, pdcch->cce, pdcch->dci.level);
    bb_dci_encode(&work->tables->dci, &pdcch->dci, bits->buffer);
    make_steps(work, pdcch->c_init, 0, BB_REGS_PER_STEP * BB_REG_BITS,
               pdcch->dci.level * BB_CCE_REGS / BB_REGS_PER_STEP, bits->scrambling);
    if (shares_pilots(pdcch, before))
        return;
    for (int nth = 0; nth < pdcch->map.symbols; nth++)
        make_steps(work, pdcch->dmrs_c_init[nth], pdcch->first_pilot_bit, BB_PILOT_PRBS_PER_STEP * BB_REG_PILOT_BITS,
                   bb_ceil_div(pdcch->map.prbs, BB_PILOT_PRBS_PER_STEP), bits->pilots[nth]);
}

/* `rank` counts the PRB among those of its CCEs, and is -1 if it has only pilots. */
static void send_prb(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_planned_pdcch *pdcch,
                     const struct bb_pdcch_bits *bits, unsigned symbols, int prb, int rank)
{
    unsigned subcarriers = bb_pdcch_subcarriers(pdcch, prb, rank >= 0);
    BB_EACH_BIT (symbol, symbols) {
        int nth = symbol - pdcch->map.symbol_start;
        uint32_t data = rank < 0 ? 0 : bb_pdcch_data(work->tables, pdcch, bits, nth * bb_pdcch_prbs(pdcch) + rank);
        struct bb_complex values[BB_SUBCARRIERS];
        cpu->loops->modulate_row(bb_pdcch_row(pdcch, bits, prb, nth, data), pdcch->control.amplitude, values);
        bb_cpu_send_row(cpu, work, &pdcch->control, prb, symbol, values, subcarriers);
    }
}

static void send(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_planned_pdcch *pdcch,
                 const struct bb_pdcch_bits *bits, struct bb_extent box)
{
    struct bb_prb_bits filled = bb_coreset_prbs(&pdcch->map, pdcch->pilot_groups);
    for (int word = 0, rank = 0; word < BB_PRB_SET_WORDS; word++)
        BB_EACH_BIT (bit, filled.words[word] | bits->prbs.words[word]) {
            int prb = 32 * word + bit, own = bb_bit_at(bits->prbs.words, prb) ? rank++ : -1;
            if (prb >= box.prb_start && prb < box.prb_start + box.prbs)
                send_prb(cpu, work, pdcch, bits, box.symbols, prb, own);
        }
}

void bb_cpu_pdcch(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    const struct bb_planned_pdcch *all = bb_plan_pdcchs(work->plan), *before = NULL;
    struct bb_pdcch_bits bits = {0};
    for (const struct bb_planned_pdcch *pdcch = all; pdcch < all + work->plan->lists[BB_PDCCH].count; pdcch++) {
        struct bb_extent box = bb_control_within(&pdcch->control, range);
        if (!box.symbols)
            continue;
        make_bits(work, pdcch, before, &bits);
        send(cpu, work, pdcch, &bits, box);
        before = pdcch;
    }
}

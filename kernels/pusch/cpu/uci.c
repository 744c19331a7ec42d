/* `uci`: the control information on PUSCH; see kernels/pusch/uci.h. */
#include "kernels/pusch/uci.h"

#include <endian.h>
#include <string.h>

#include "kernels/pusch/cpu/decode.h"
#include "kernels/pusch/cpu/stages.h"
#include "kernels/sch/cpu/scrambling.h"
#include "kernels/uci/cpu/decode.h"

enum { SPARE = 8 * BB_DEINTERLEAVE_SYMBOLS };

struct scratch {
    struct bb_scrambling_sequence sequence;
    _Alignas(BB_CACHE_LINE) char decoder[BB_UCI_SCRATCH_BYTES];
    int8_t coded[2 * BB_POLAR_MAX_SENT_BITS + BB_MAX_RE_LLRS];
    int8_t clear[BB_MAX_SYMBOL_LLRS + SPARE], moved[BB_MAX_SYMBOL_LLRS + SPARE];
};
_Static_assert(sizeof(struct scratch) <= BB_CPU_SCRATCH_BYTES, "scratch");

static uint32_t scrambling_at(const struct scratch *scratch, int first)
{
    uint64_t word;
    memcpy(&word, (const char *)scratch->sequence.words + first / 8, sizeof word);
    return (uint32_t)(le64toh(word) >> first % 8);
}

/* A part's LLRs, as its decoder takes them. */
struct gathering {
    struct bb_uci_code code;
    int count;
    struct bb_short_uci sums;
};

static void gather_re(struct gathering *part, const int8_t *llrs, uint32_t scrambling, int count, int8_t *coded)
{
    const struct bb_uci_code code = part->code;
    for (int bit = 0, index = part->count; bit < count; bit++, index++) {
        struct bb_uci_llr llr = bb_uci_llr_of(code, llrs, scrambling, bit);
        if (index < BB_DOUBTFUL_LLRS)
            part->sums.first_llrs[index] = llrs[bit];
        if (bb_uci_is_polar(code))
            coded[index] = (int8_t)llr.value;
        else
            *bb_short_uci_sum(&part->sums, code, llr, index) += llr.value;
        part->sums.energy[llr.is_known] += llr.value * llr.value;
        part->sums.size[llr.is_known] += bb_max(llr.value, -llr.value);
    }
    part->count += count;
}

/* HARQ-ACK comes first, and leaves zeros for what it has punctured. */
static void gather(const struct bb_user *user, enum bb_ulsch_part part, int8_t *llrs, struct gathering *gathering,
                   struct scratch *scratch)
{
    const struct bb_uci_layout *layout = &user->pusch.layout;
    int per_re = bb_llrs_per_re(user);
    for (int symbol = 0, first_re = 0; symbol < BB_SYMBOLS; first_re += layout->symbols[symbol++].res) {
        int count = layout->symbols[symbol].taken[part];
        if (!count)
            continue;
        struct bb_uci_combs combs = bb_uci_combs_of(layout, symbol);
        for (int nth = 0; nth < count; nth++) {
            int first = (first_re + bb_uci_re(&combs, part, nth)) * per_re;
            gather_re(gathering, llrs + first, scrambling_at(scratch, first), per_re, scratch->coded);
            if (part == BB_ULSCH_HARQ)
                memset(llrs + first, 0, (size_t)per_re);
        }
    }
}

static void decode_part(const struct bb_cpu *cpu, enum bb_ulsch_part part, const struct gathering *gathered,
                        struct bb_decoded_part *out)
{
    struct scratch *scratch = cpu->scratch;
    struct bb_uci_code code = gathered->code;
    struct bb_uci_job job = {.code = code, .llrs = scratch->coded, .words = out->words};
    if (code.bits > 2 && !bb_uci_is_polar(code)) {
        job.code = bb_folded_code(code);
        for (int i = 0, largest = bb_largest_sum(&gathered->sums); i < BB_REED_MULLER_BITS; i++)
            scratch->coded[i] = bb_folded_llr(&gathered->sums, largest, i);
    }
    if (code.bits > 2)
        cpu->loops->decode_uci(&job, scratch->decoder);
    else
        out->words[0] = bb_decode_few(code, &gathered->sums);
    bb_judge_part(code, part, job.decoded, &gathered->sums, out);
}

/* Scrambles or descrambles LLRs that lie at `first` among the grant's. With one bit a symbol, there is no interleaving
 * to undo. */
static void flip(const struct bb_cpu *cpu, const int8_t *llrs, int first, int count, int8_t *out)
{
    const struct scratch *scratch = cpu->scratch;
    for (int done = 0; done < count; done += BB_DEINTERLEAVE_SYMBOLS)
        cpu->loops->deinterleave(
            &(struct bb_deinterleave_job){llrs + done, (const uint8_t *)scratch->sequence.words, first + done, 1,
                                          bb_min(count - done, BB_DEINTERLEAVE_SYMBOLS), out + done, 0});
}

/* Closes the gaps that a comb's REs leave among `count` others. */
static void close_gaps(int8_t *llrs, struct bb_re_comb comb, int count, int per_re)
{
    int run = (comb.step - 1) * per_re, nth = comb.step > 1 ? 0 : comb.count - 1;
    for (; nth < comb.count; nth++)
        memmove(llrs + nth * run, llrs + (nth * comb.step + 1) * per_re,
                (size_t)(nth < comb.count - 1 ? run : count * per_re - nth * run));
}

/* The same for CSI part 1 where it lies between reserved REs that stay. */
static void close_uneven_gaps(int8_t *llrs, const struct bb_uci_combs *combs, int res, int per_re)
{
    for (int nth = 0, gap = bb_uci_re(combs, BB_ULSCH_CSI1, 0), next; nth < combs->csi1.count; nth++, gap = next) {
        next = nth + 1 < combs->csi1.count ? bb_uci_re(combs, BB_ULSCH_CSI1, nth + 1) : res;
        memmove(llrs + (gap - nth) * per_re, llrs + (gap + 1) * per_re, (size_t)(next - gap - 1) * per_re);
    }
}

static void keep_data(const struct bb_uci_layout *layout, int symbol, int per_re, int8_t *llrs)
{
    struct bb_uci_combs combs = bb_uci_combs_of(layout, symbol);
    int left = layout->symbols[symbol].res;
    if (combs.reserved.count && !combs.punctures)
        close_gaps(llrs, combs.reserved, left -= combs.reserved.count, per_re);
    if (combs.csi1.count && combs.reserved.count && combs.punctures)
        close_uneven_gaps(llrs, &combs, left, per_re);
    else if (combs.csi1.count)
        close_gaps(llrs, combs.csi1, left - combs.csi1.count, per_re);
    if (combs.csi2.count)
        close_gaps(llrs, combs.csi2, left - combs.csi1.count - combs.csi2.count, per_re);
}

static void move_data(const struct bb_cpu *cpu, const struct bb_user *user, int8_t *llrs)
{
    struct scratch *scratch = cpu->scratch;
    int per_re = bb_llrs_per_re(user);
    for (int symbol = BB_SYMBOLS - 1; symbol >= 0; symbol--) {
        struct bb_data_move move = bb_data_move_of(user, symbol);
        if (move.to == move.from || !move.count)
            continue;
        flip(cpu, llrs + move.from * per_re, move.from * per_re, user->pusch.layout.symbols[symbol].res * per_re,
             scratch->clear);
        keep_data(&user->pusch.layout, symbol, per_re, scratch->clear);
        flip(cpu, scratch->clear, move.to * per_re, move.count * per_re, scratch->moved);
        memcpy(llrs + move.to * per_re, scratch->moved, (size_t)move.count * per_re);
    }
}

void bb_cpu_uci(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    struct scratch *scratch = cpu->scratch;
    for (int u = range.first; u < range.first + range.count; u++) {
        const struct bb_user *user = &work->plan->users[u];
        int8_t *llrs = work->llrs + user->first_llr;
        if (!bb_grant_has_uci(&user->grant))
            continue;
        bb_make_gold_sequence(cpu, bb_scrambling_c_init(&user->grant), 0, bb_uci_reach(user), &scratch->sequence);
        for (enum bb_ulsch_part part = 0; part < BB_ULSCH_PARTS; part++) {
            struct gathering gathering = {.code = bb_pusch_uci_code(user, part)};
            if (!gathering.code.bits)
                continue;
            gather(user, part, llrs, &gathering, scratch);
            decode_part(cpu, part, &gathering, &work->uci[u].parts[part]);
        }
        if (user->transport.first_bit)
            move_data(cpu, user, llrs);
    }
}

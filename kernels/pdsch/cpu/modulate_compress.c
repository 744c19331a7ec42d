/* `modulate_compress`: see kernels/pdsch/modulate_compress.h. PRBs that hold only data, or only DM-RS, go in runs. */
#include "kernels/pdsch/modulate_compress.h"

#include <string.h>

#include "kernels/pdsch/cpu/stages.h"

static uint8_t *place_of(const struct bb_work *work, int prb, int stream, int symbol)
{
    return (uint8_t *)work->samples + bb_cell_prb_offset(&work->cell, symbol, stream, prb);
}

static void compress_prb(const struct bb_work *work, int prb, int stream, int symbol)
{
    uint32_t words[BB_MODULATED_PRB_WORDS];
    bb_modulated_prb(work, prb, stream, symbol, words);
    for (int i = 0; i < BB_MODULATED_PRB_WORDS; i++)
        words[i] = __builtin_bswap32(words[i]);
    memcpy(place_of(work, prb, stream, symbol), words, sizeof words);
}

void bb_compress_qam_plain(const struct bb_compression_job *job)
{
    const uint8_t *index = job->qam_indices;
    for (int prb = 0, bits = job->bits; prb < job->prbs; prb++) {
        uint8_t *out = job->out + prb * BB_MODULATED_PRB_BYTES;
        uint32_t window = 0;
        for (int k = 0, pending = 0; k < BB_SUBCARRIERS; k++, index += job->layers) {
            window = (window << bits | bb_axis_mantissa(*index, bits)) << bits | bb_axis_mantissa(*index >> 1, bits);
            for (pending += 2 * bits; pending >= 8; pending -= 8)
                *out++ = (uint8_t)(window >> (pending - 8));
        }
    }
}

/* Each pilot takes four bits, of which the sequence flips the first and the third. */
static void compress_pilots(const struct bb_work *work, const struct bb_user *user, int layer, int nth,
                            struct bb_range run)
{
    const struct bb_dmrs *dmrs = &user->grant.dmrs;
    int pilots = bb_dmrs_pilots_per_prb(dmrs->type), port = dmrs->ports[layer];
    uint64_t base = 0, flips[BB_SUBCARRIERS / 2][4];
    for (int pilot = 0; pilot < pilots; pilot++) {
        int place = 60 - 4 * bb_dmrs_subcarrier(dmrs->type, bb_dmrs_cdm_group(dmrs->type, port), pilot);
        base |= (uint64_t)(bb_dmrs_occ(dmrs->type, port, pilot, nth % dmrs->length) < 0 ? 15 : 5) << place;
        for (int bits = 0; bits < 4; bits++)
            flips[pilot][bits] = (uint64_t)((bits & 1) << 3 | (bits & 2)) << place;
    }
    struct bb_gold gold =
        bb_gold_seek(&work->tables->gold, user->dmrs_c_init[nth], 2 * pilots * (run.first - dmrs->reference_prb));
    uint8_t *out = place_of(work, run.first, user->streams[layer], user->dmrs_symbol[nth]);
    for (int prb = 0; prb < run.count; prb++, out += BB_MODULATED_PRB_BYTES) {
        uint64_t word = base, bits = bb_gold_next(&gold, 2 * pilots);
        for (int pilot = 0; pilot < pilots; pilot++, bits >>= 2)
            word ^= flips[pilot][bits & 3];
        word = __builtin_bswap64(word);
        memcpy(out, &word, sizeof word);
    }
}

/* How many of a range's first PRBs have neither reserved REs nor PT-RS, and follow on from each other. */
static int count_plain(const struct bb_plan *plan, const struct bb_user *user, struct bb_range range, int symbol)
{
    const struct bb_re_map *map = &user->map;
    int end = bb_min(range.first + range.count, bb_re_map_bundle_end(map, range.first)), prb = range.first;
    if (!((plan->reserved.box.symbols | map->ptrs_symbols) >> symbol & 1))
        return end - prb;
    while (prb < end && !bb_reserved_subcarriers(&plan->reserved, prb, symbol) &&
           !bb_re_map_ptrs(map, &plan->reserved, prb, symbol))
        prb++;
    return prb - range.first;
}

static void compress_run(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_user *user,
                         struct bb_range run, int symbol)
{
    int nth = user->dmrs_sent - 1, layers = user->transport.layers;
    while (nth >= 0 && user->dmrs_symbol[nth] != symbol)
        nth--;
    const uint8_t *indices =
        work->qam_indices + user->first_point + bb_user_first_point(work->plan, user, run.first, symbol);
    for (int layer = 0; layer < layers; layer++) {
        if (nth < 0)
            cpu->loops->compress_qam(
                &(struct bb_compression_job){indices + layer, layers, user->transport.bits_per_symbol / 2, run.count,
                                             place_of(work, run.first, user->streams[layer], symbol)});
        else if (!user->map.per_prb[symbol])
            compress_pilots(work, user, layer, nth, run);
        else
            for (int prb = run.first; prb < run.first + run.count; prb++)
                compress_prb(work, prb, user->streams[layer], symbol);
    }
}

static void compress_user(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_user *user,
                          struct bb_range range, int symbol)
{
    for (int end = range.first + range.count, count; range.first < end; range.first += bb_max(count, 1)) {
        range.count = end - range.first;
        count = range.count = count_plain(work->plan, user, range, symbol);
        if (count)
            compress_run(cpu, work, user, range, symbol);
        else if (!bb_reserved_subcarriers(&work->plan->reserved, range.first, symbol))
            for (int layer = 0; layer < user->transport.layers; layer++)
                compress_prb(work, range.first, user->streams[layer], symbol);
    }
}

void bb_cpu_modulate_compress(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    const struct bb_plan *plan = work->plan;
    BB_EACH_BIT (symbol, bb_range_symbols(range)) {
        memset(work->clips + symbol * work->cell.prbs + range.first, 0, (size_t)range.count * sizeof *work->clips);
        for (int stream = 0; stream < work->cell.antennas; stream++)
            memset(place_of(work, range.first, stream, symbol), 0, (size_t)range.count * BB_MODULATED_PRB_BYTES);
        for (const struct bb_user *user = plan->users; user < plan->users + plan->user_count; user++)
            if (bb_grant_symbols(&user->grant) >> symbol & 1)
                compress_user(cpu, work, user, bb_range_within(range, user->grant.prb_start, user->grant.prbs), symbol);
        for (int prb = range.first; plan->reserved.box.symbols >> symbol & 1 && prb < range.first + range.count; prb++)
            for (int stream = 0; bb_reserved_subcarriers(&plan->reserved, prb, symbol) && stream < work->cell.antennas;
                 stream++)
                compress_prb(work, prb, stream, symbol);
    }
}

/* `modulate_precode_pack`: `modulate`, `precode` and `pack` in one, so that no grid leaves the cache.
 *
 * Where a user has its PRBs to itself and fills a symbol with data or with DM-RS, the vector loops send that symbol
 * straight from QAM indices to samples. All else goes through the three stages' own loops, a strip of PRBs at a time.
 * Reserved REs hold no PDSCH, and come from the antennas' grid, where control channels have put them. */
#include <string.h>

#include "kernels/ofdm/cpu/clear_grid.h"
#include "kernels/ofdm/cpu/pack.h"
#include "kernels/pdsch/cpu/stages.h"
#include "nr/dmrs.h"

enum {
    STRIP_ROWS = 192, /* streams by PRBs, which fit the second cache */
    LEAST_STRIP_PRBS = 2,
    MOST_STRIP_PRBS = 24,
    STRIP_ANTENNAS = 4, /* that are precoded and packed together */
    MATRIX_VALUES = 8 * BB_MAX_ANTENNAS * BB_MAX_USER_LAYERS,
};

struct scratch {
    struct bb_complex streams[LEAST_STRIP_PRBS * BB_MAX_ANTENNAS * BB_PRB_ELEMENTS];
    struct bb_complex antennas[MOST_STRIP_PRBS * STRIP_ANTENNAS * BB_PRB_ELEMENTS];
    struct bb_complex matrices[MATRIX_VALUES]; /* a MAC's, laid out as the weights from sounding are */
    struct bb_prg prgs[BB_MAX_PRBS];
    uint16_t pilot_bits[BB_MAX_PRBS + BB_GOLD_STEP];
    uint8_t pilots[BB_SUBCARRIERS * BB_MAX_USER_LAYERS];
};
_Static_assert(sizeof(struct scratch) <= BB_CPU_SCRATCH_BYTES && STRIP_ROWS <= LEAST_STRIP_PRBS * BB_MAX_ANTENNAS,
               "scratch");

/* Those of some symbols in which a PRB has reserved REs. Both are a bit each. */
static unsigned reserved_in_prb(const struct bb_reserved *reserved, int prb, unsigned symbols)
{
    unsigned found = 0;
    BB_EACH_BIT (symbol, symbols & reserved->box.symbols)
        found |= (unsigned)(bb_reserved_subcarriers(reserved, prb, symbol) != 0) << symbol;
    return found;
}

/* A PRB's reserved REs in some symbols, as places in an antenna's part of the grid. Every antenna has the same. */
struct reserved_places {
    int row_count, re_count, line_count;
    uint8_t rows[BB_SYMBOLS];      /* the first RE of each symbol that is all reserved */
    uint8_t res[BB_PRB_ELEMENTS];  /* those of the other symbols */
    uint8_t lines[2 * BB_SYMBOLS]; /* one in each line of the cache that holds any */
};

static void find_reserved(const struct bb_reserved *reserved, int prb, unsigned symbols, struct reserved_places *places)
{
    places->row_count = places->re_count = places->line_count = 0;
    BB_EACH_BIT (symbol, reserved_in_prb(reserved, prb, symbols)) {
        unsigned subcarriers = bb_reserved_subcarriers(reserved, prb, symbol);
        int row = symbol * BB_SUBCARRIERS;
        int first = row + __builtin_ctz(subcarriers), last = row + 31 - __builtin_clz(subcarriers);
        if (subcarriers == BB_ALL_SUBCARRIERS)
            places->rows[places->row_count++] = (uint8_t)row;
        BB_EACH_BIT (k, subcarriers == BB_ALL_SUBCARRIERS ? 0 : subcarriers)
            places->res[places->re_count++] = (uint8_t)(row + k);
        places->lines[places->line_count++] = (uint8_t)first;
        if (first / BB_LINE_VALUES != last / BB_LINE_VALUES)
            places->lines[places->line_count++] = (uint8_t)last;
    }
}

/* The rows are far apart, and many cache misses away from what has written them. */
static void fetch_reserved(const struct reserved_places *places, const struct bb_complex *from, int antennas)
{
    for (int i = 0; i < places->line_count; i++)
        for (int antenna = 0; antenna < antennas; antenna++)
            __builtin_prefetch(from + antenna * BB_PRB_ELEMENTS + places->lines[i], 0, 2);
}

static void take_reserved(const struct reserved_places *places, const struct bb_complex *from, int antennas,
                          struct bb_complex *to)
{
    for (int left = antennas; left > 0; left--, from += BB_PRB_ELEMENTS, to += BB_PRB_ELEMENTS) {
        for (int i = 0; i < places->row_count; i++)
            memcpy(to + places->rows[i], from + places->rows[i], BB_SUBCARRIERS * sizeof *to);
        for (int i = 0; i < places->re_count; i++)
            to[places->res[i]] = from[places->res[i]];
    }
}

static void send_strip(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_pack_job pack,
                       struct bb_range strip)
{
    struct scratch *scratch = cpu->scratch;
    bool sounded = bb_cell_is_sounded(&work->cell);
    int antennas = work->cell.antennas, together = sounded ? STRIP_ANTENNAS : antennas;
    struct bb_complex *grid = sounded ? scratch->antennas : scratch->streams;
    struct reserved_places reserved[MOST_STRIP_PRBS];
    for (int i = 0; i < strip.count; i++)
        find_reserved(&work->plan->reserved, strip.first + i, bb_range_symbols(strip), &reserved[i]);
    if (!sounded || bb_range_symbols(strip) & work->plan->symbols)
        bb_modulate_strip(cpu, work, strip, scratch->streams);
    pack.grid = grid;
    for (int first = 0; first < antennas; first += together) {
        pack.part = (struct bb_grid_part){strip.first, first, bb_min(together, antennas - first)};
        const struct bb_complex *control = work->grid + bb_grid_index(antennas, strip.first, first, 0);
        for (int i = 0; sounded && i < strip.count; i++) {
            fetch_reserved(&reserved[i], control + bb_grid_index(antennas, i, 0, 0), pack.part.antennas);
            bb_precode_prb(cpu, work, bb_range_within(strip, strip.first + i, 1),
                           &(struct bb_precoding_job){scratch->streams + bb_grid_index(work->cell.max_layers, i, 0, 0),
                                                      first, pack.part.antennas,
                                                      .out = grid + bb_grid_index(pack.part.antennas, i, 0, 0)});
        }
        for (int i = 0; i < strip.count; i++)
            take_reserved(&reserved[i], control + bb_grid_index(antennas, i, 0, 0), pack.part.antennas,
                          grid + bb_grid_index(pack.part.antennas, i, 0, 0));
        for (int antenna = first; antenna < first + pack.part.antennas; antenna++)
            cpu->loops->pack(&pack, antenna, strip);
    }
}

/* Some symbols, a bit each, of the range's PRBs. */
static void send_by_strip(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_pack_job *pack,
                          struct bb_range range, unsigned symbols)
{
    int step = bb_clamp(STRIP_ROWS / bb_max(bb_cell_streams(&work->cell), 1), LEAST_STRIP_PRBS, MOST_STRIP_PRBS);
    for (unsigned left = symbols; left; left &= left + (left & -left)) {
        range.symbol_start = __builtin_ctz(left);
        range.symbols = __builtin_ctz(~(left >> range.symbol_start));
        for (int prb = range.first; prb < range.first + range.count; prb += step)
            send_strip(cpu, work, *pack, bb_range_within(range, prb, step));
    }
}

/* In every format, zero bytes. */
static void send_silence(const struct bb_pack_job *pack, struct bb_range range, unsigned symbols)
{
    BB_EACH_BIT (symbol, symbols)
        for (int antenna = 0; antenna < pack->cell->antennas; antenna++)
            memset(pack->samples + bb_cell_prb_offset(pack->cell, symbol, antenna, range.first), 0,
                   (size_t)range.count * bb_cell_prb_bytes(pack->cell));
}

/* DM-RS is sent as QPSK with one more point, for the subcarriers between a layer's pilots. */
enum { NO_PILOT = 0x0c };

static struct bb_qam_levels pilot_levels(const struct bb_user *user)
{
    return (struct bb_qam_levels){{1, -1}, bb_pilot_amplitude(user)};
}

static void make_pilots(const struct bb_user *user, int nth, struct bb_range range, struct scratch *scratch)
{
    enum { PRBS = 4 }; /* whose bits the sequence gives at once */
    const struct bb_dmrs *dmrs = &user->grant.dmrs;
    int pilots = bb_dmrs_pilots_per_prb(dmrs->type), prb_bits = 2 * pilots;
    memset(scratch->pilots, NO_PILOT, sizeof scratch->pilots);
    for (int layer = 0; layer < dmrs->layers; layer++)
        for (int pilot = 0, port = dmrs->ports[layer]; pilot < pilots; pilot++) {
            int k = bb_dmrs_subcarrier(dmrs->type, bb_dmrs_cdm_group(dmrs->type, port), pilot);
            scratch->pilots[k * dmrs->layers + layer] =
                bb_dmrs_occ(dmrs->type, port, pilot, nth % dmrs->length) < 0 ? 3 : 0;
        }
    struct bb_gold gold =
        bb_gold_seek(&bb_tables()->gold, user->dmrs_c_init[nth], prb_bits * (range.first - dmrs->reference_prb));
    for (int prb = 0; prb < range.count; prb += PRBS) {
        uint64_t bits = bb_gold_next(&gold, PRBS * prb_bits);
        for (int i = 0; i < PRBS; i++, bits >>= prb_bits)
            scratch->pilot_bits[prb + i] = (uint16_t)bits;
    }
}

/* The only user of a region, or NULL. */
static const struct bb_user *lone_user(const struct bb_plan *plan, const struct bb_region *region)
{
    const struct bb_user *user = region ? &plan->users[region->user[0]] : NULL;
    return user && user->transport.layers == region->layers ? user : NULL;
}

/* Both fill the scratch's PRGs with as much of a lone user's range as they have room for, and return how many PRBs that
 * is. */
static int find_sounded_prgs(const struct bb_work *work, struct bb_range range, struct scratch *scratch,
                             struct bb_sending_job *job)
{
    const struct bb_region *region = bb_work_region(work, range.first);
    int count = 0;
    for (int prb = range.first, end = range.first + range.count; prb < end; region++) {
        int prbs = bb_min(region->prb_start + region->prbs, end) - prb;
        scratch->prgs[count++] = (struct bb_prg){bb_beams_on(work, region->prb_start), prbs};
        prb += prbs;
    }
    job->prg_count = count;
    job->weights_per_antenna = (size_t)work->cell.max_layers;
    return range.count;
}

static int find_given_prgs(const struct bb_work *work, const struct bb_user *user, struct bb_range range,
                           struct scratch *scratch, struct bb_sending_job *job)
{
    int antennas = work->cell.antennas, values = antennas * BB_MAX_USER_LAYERS, used = 0, prb = range.first;
    const struct bb_complex *before = NULL;
    job->weights_per_antenna = BB_MAX_USER_LAYERS;
    for (job->prg_count = 0; prb < range.first + range.count; prb++) {
        const struct bb_complex *given = bb_precoding_weights(work->plan, &user->precoding, prb);
        bool is_new = !used || given != before;
        if (is_new && used + values > MATRIX_VALUES)
            break;
        if (is_new) {
            bb_user_adjoint(user, before = given, antennas, scratch->matrices + used);
            used += values;
        }
        if (is_new || scratch->prgs[job->prg_count - 1].prbs == BB_MAX_BEAM_PRBS)
            scratch->prgs[job->prg_count++] = (struct bb_prg){scratch->matrices + used - values, 0};
        scratch->prgs[job->prg_count - 1].prbs++;
    }
    return prb - range.first;
}

/* Whether each of the range's PRBs has all that the user's map says, and follows on from the one before. */
static bool is_uniform(const struct bb_plan *plan, const struct bb_user *user, struct bb_range range, int symbol)
{
    if (user->map.ptrs_symbols >> symbol & 1 || (user->map.bundle_prbs && user->map.per_prb[symbol]))
        return false;
    return !(plan->reserved.box.symbols >> symbol & 1) ||
           !bb_reserved_count(&plan->reserved, symbol, range.first, range.first + range.count, UINT64_MAX);
}

/* Sends those of some symbols that it can, and returns the others. */
static unsigned send_straight(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_user *user,
                              struct bb_range range, unsigned symbols, struct bb_sending_job *job)
{
    struct scratch *scratch = cpu->scratch;
    const struct bb_qam_levels of_data = bb_qam_levels_of(user), of_pilots = pilot_levels(user);
    BB_EACH_BIT (symbol, symbols) {
        int nth = user->dmrs_sent - 1;
        while (nth >= 0 && user->dmrs_symbol[nth] != symbol)
            nth--;
        if (user->map.per_prb[symbol] != (nth < 0 ? BB_SUBCARRIERS : 0) || !is_uniform(work->plan, user, range, symbol))
            continue;
        if (nth >= 0)
            make_pilots(user, nth, range, scratch);
        job->symbol = symbol;
        job->pilot_bits = nth < 0 ? NULL : scratch->pilot_bits;
        job->levels = nth < 0 ? &of_data : &of_pilots;
        job->qam_indices = nth >= 0 ? scratch->pilots
                                    : work->qam_indices + user->first_point +
                                          bb_user_first_point(work->plan, user, range.first, symbol);
        symbols &= ~((unsigned)cpu->loops->send_symbol(job) << symbol);
    }
    return symbols;
}

/* The range's first PRBs that are alike: they have the same lone user, or no user, or several. */
static int count_alike(const struct bb_work *work, struct bb_range range)
{
    const struct bb_plan *plan = work->plan;
    const struct bb_region *region = bb_work_region(work, range.first);
    const struct bb_user *user = lone_user(plan, region);
    int prb = range.first, end = range.first + range.count;
    while (!region && prb < end && !bb_work_region(work, prb))
        prb++;
    for (; region && prb < end && region < plan->regions + plan->region_count; region++) {
        if (region->prb_start > prb || lone_user(plan, region) != user)
            break;
        prb = region->prb_start + region->prbs;
    }
    return bb_min(prb, end) - range.first;
}

/* Symbols without PDSCH, such as a CORESET's. Control channels seldom fill their PRBs. */
static void send_control(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_pack_job *pack,
                         struct bb_range range, unsigned symbols)
{
    const struct bb_reserved *reserved = &work->plan->reserved;
    send_silence(pack, range, symbols);
    symbols &= reserved->box.symbols;
    for (int prb = range.first, end = range.first + range.count; symbols && prb < end; prb += range.count) {
        unsigned own = reserved_in_prb(reserved, prb, symbols);
        range.first = prb;
        range.count = 1;
        while (prb + range.count < end && reserved_in_prb(reserved, prb + range.count, symbols) == own)
            range.count++;
        send_by_strip(cpu, work, pack, range, own);
    }
}

void bb_cpu_modulate_precode_pack(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    struct scratch *scratch = cpu->scratch;
    struct bb_pack_job pack = bb_pack_job_of(work);
    bb_pack_clear_clips(&pack, range);
    for (int end = range.first + range.count; range.first < end; range.first += range.count) {
        range.count = end - range.first;
        range.count = count_alike(work, range);
        const struct bb_user *user = lone_user(work->plan, bb_work_region(work, range.first));
        bool straight = user && cpu->loops->send_symbol;
        struct bb_sending_job job = {&pack, .first_prb = range.first, .prgs = scratch->prgs};
        if (straight) {
            job.layers = user->transport.layers;
            job.dmrs_type = user->grant.dmrs.type;
            range.count = bb_cell_is_sounded(&work->cell) ? find_sounded_prgs(work, range, scratch, &job)
                                                          : find_given_prgs(work, user, range, scratch, &job);
        }
        unsigned shared = bb_work_region(work, range.first) ? work->plan->symbols : 0;
        unsigned granted = bb_range_symbols(range) & (user ? bb_grant_symbols(&user->grant) : shared);
        send_control(cpu, work, &pack, range, bb_range_symbols(range) & ~granted);
        send_by_strip(cpu, work, &pack, range,
                      straight ? send_straight(cpu, work, user, range, granted, &job) : granted);
    }
}

/* A stream is walked symbol by symbol in tiles, which are PRBs that are alike. Neighbours become a run, and a run that
 * the symbol before had too makes its sections a symbol longer. */
#include "slot/sections.h"

#include <string.h>

#include "slot/streams.h"

enum { DYNAMIC = -1, NO_SECTION = -1, SCALER_MANTISSA_BITS = 11, MOST_SCALER_EXPONENT = 15 };

/* Some of a PRB's subcarriers that have one beam and one scaling. */
struct part {
    int beam_id; /* or DYNAMIC */
    struct bb_scaling scaling;
};

struct tile {
    int prb_start, prbs;
    int iq_bits, part_count;
    unsigned taken; /* the subcarriers of all parts */
    struct part parts[BB_SUBCARRIERS];
};

struct walk {
    const struct bb_cell *cell;
    const struct bb_plan *plan;
    const uint8_t *weights; /* of the stream's bundle in region 0, or NULL */
    int stream, first_id;
    bool is_modulated;
    float level; /* of a value of 1, against a full scale of 1 */
    struct bb_beam_section *sections;
    int count, ids;
    int16_t span_end[BB_MAX_PRBS]; /* at each region's first PRB, and at the first of a gap between regions */
    int16_t last_at[BB_MAX_PRBS];  /* the first section of the latest run that began at a PRB */
    bool sent[BB_MAX_PRBS];        /* each region's bundle */
};

/* For a mantissa of 1/2 to stand for `value`. */
static uint16_t scaler_for(const struct walk *walk, float value)
{
    float mantissa = walk->is_modulated ? (float)M_SQRT2 * value * walk->level * (1 << SCALER_MANTISSA_BITS) : 0;
    const float most = (1 << SCALER_MANTISSA_BITS) - 1;
    int exponent = 0;
    for (; mantissa > 0 && exponent < MOST_SCALER_EXPONENT && 2 * mantissa < most; exponent++)
        mantissa *= 2;
    return (uint16_t)(exponent << SCALER_MANTISSA_BITS | lrintf(mantissa < most ? mantissa : most));
}

static void add_part(struct tile *tile, int beam_id, unsigned subcarriers, uint16_t scaler, bool shifted)
{
    subcarriers &= ~tile->taken;
    if (!subcarriers)
        return;
    tile->taken |= subcarriers;
    for (struct part *part = tile->parts; part < tile->parts + tile->part_count; part++)
        if (part->beam_id == beam_id && part->scaling.scaler == scaler && part->scaling.shifted == shifted) {
            part->scaling.subcarriers |= (uint16_t)subcarriers;
            return;
        }
    tile->parts[tile->part_count++] = (struct part){beam_id, {(uint16_t)subcarriers, scaler, shifted}};
}

/* Values of +-amplitude. With one bit that takes the shift, and with more, zeros can lie between them. */
static void add_qpsk(const struct walk *walk, struct tile *tile, int beam_id, unsigned subcarriers, float amplitude)
{
    add_part(tile, beam_id, subcarriers, scaler_for(walk, amplitude), tile->iq_bits == 1);
}

static void add_modulated(const struct walk *walk, struct tile *tile, const struct bb_user *user, int layer,
                          int beam_id, int symbol)
{
    const struct bb_dmrs *dmrs = &user->grant.dmrs;
    unsigned data = bb_user_data_subcarriers(walk->plan, user, tile->prb_start, symbol), pilots = 0;
    int bits = tile->iq_bits = bb_modulated_bits(user, data);
    float step = sqrtf(1.5f / (float)((1 << 2 * bits) - 1));
    add_part(tile, beam_id, data, scaler_for(walk, user->amplitude * step * (float)(1 << (bits - 1))), true);
    for (int i = 0; bb_user_dmrs_mask(user) >> symbol & 1 && i < bb_dmrs_pilots_per_prb(dmrs->type); i++)
        pilots |= 1u << bb_dmrs_subcarrier(dmrs->type, bb_dmrs_cdm_group(dmrs->type, dmrs->ports[layer]), i);
    pilots &= ~bb_reserved_subcarriers(&walk->plan->reserved, tile->prb_start, symbol);
    add_qpsk(walk, tile, beam_id, pilots, bb_pilot_amplitude(user));
    if (layer == user->grant.ptrs.layer)
        add_qpsk(walk, tile, beam_id, bb_re_map_ptrs(&user->map, &walk->plan->reserved, tile->prb_start, symbol),
                 user->ptrs_amplitude);
}

/* Without a matrix, a user's beams are those of its layers. Default beams are always those of the streams. */
static int beam_of_layer(const struct walk *walk, const struct bb_user *user, int layer)
{
    const struct bb_beam_ids *asked = &user->grant.precoding.beams;
    if (walk->weights && bb_user_has_weights(user))
        return DYNAMIC;
    return bb_beam_of_stream(walk->cell, asked, asked->count ? layer : walk->stream);
}

/* A matrix leads to all the streams that have a beam, or else to all. */
static const struct bb_user *precoded_user(const struct walk *walk, const struct bb_region *region, int symbol)
{
    for (int layer = 0; walk->plan->precodes_users && layer < region->layers; layer++) {
        const struct bb_user *user = &walk->plan->users[region->user[layer]];
        int beams = user->grant.precoding.beams.count;
        if (user->precoding.prg_prbs && bb_grant_symbols(&user->grant) >> symbol & 1 &&
            (!beams || walk->stream < beams))
            return user;
    }
    return NULL;
}

static void add_pdsch(const struct walk *walk, struct tile *tile, const struct bb_region *region, int symbol)
{
    unsigned open = BB_ALL_SUBCARRIERS & ~bb_reserved_subcarriers(&walk->plan->reserved, tile->prb_start, symbol);
    const struct bb_user *user = precoded_user(walk, region, symbol);
    if (user) {
        add_part(tile, bb_beam_of_stream(walk->cell, &user->grant.precoding.beams, walk->stream), open, 0, false);
        return;
    }
    int layer = bb_stream_layer(walk->plan, region, walk->stream, symbol);
    if (layer == BB_NO_LAYER)
        return;
    user = &walk->plan->users[region->user[layer]];
    int beam_id = beam_of_layer(walk, user, region->user_layer[layer]);
    if (walk->is_modulated)
        add_modulated(walk, tile, user, region->user_layer[layer], beam_id, symbol);
    else
        add_part(tile, beam_id, open, 0, false);
    if (user->is_silent || user->precoding.prg_prbs)
        tile->taken = (unsigned)(tile->part_count = 0);
}

static bool has_id(const struct bb_beam_ids *beams, int id)
{
    for (int i = 0; i < beams->count; i++)
        if (beams->ids[i] == id)
            return true;
    return false;
}

/* Streams without a layer take the beams that users have asked for beyond their layers, and then default ones. No beam
 * comes twice, since its noise would then count twice. */
static int uplink_beam(const struct walk *walk, const struct bb_region *region)
{
    struct bb_beam_ids used = {0};
    uint32_t decided = 0;
    for (int layer = 0; layer < region->layers; layer++) {
        const struct bb_user *user = &walk->plan->users[region->user[layer]];
        const struct bb_beam_ids *asked = &user->grant.precoding.beams;
        int stream = bb_layer_stream(walk->plan, region, layer), own = region->user_layer[layer];
        if (!(walk->weights && bb_user_has_weights(user)) && own >= asked->count)
            continue;
        if (stream == walk->stream)
            return beam_of_layer(walk, user, own);
        decided |= UINT32_C(1) << stream;
        if (own < asked->count)
            used.ids[used.count++] = asked->ids[own];
    }
    uint32_t spare = ~decided;
    for (int layer = 0; layer < region->layers; layer++) {
        const struct bb_grant *grant = &walk->plan->users[region->user[layer]].grant;
        for (int i = grant->dmrs.layers; !region->user_layer[layer] && i < grant->precoding.beams.count; i++) {
            if (has_id(&used, grant->precoding.beams.ids[i]))
                continue;
            if (__builtin_ctz(spare) == walk->stream)
                return grant->precoding.beams.ids[i];
            used.ids[used.count++] = grant->precoding.beams.ids[i];
            spare &= spare - 1;
        }
    }
    const uint16_t *defaults = walk->cell->default_beams;
    if (!has_id(&used, defaults[walk->stream]))
        return defaults[walk->stream];
    /* The streams whose default has been taken get those of the streams that do not need theirs. */
    int skipped = 0;
    BB_EACH_BIT (stream, spare & ((UINT32_C(1) << walk->stream) - 1))
        skipped += has_id(&used, defaults[stream]);
    BB_EACH_BIT (stream, ~spare)
        if (!has_id(&used, defaults[stream]) && skipped-- == 0)
            return defaults[stream];
    return defaults[walk->stream];
}

static void add_pusch(const struct walk *walk, struct tile *tile, const struct bb_region *region, int symbol)
{
    unsigned symbols = 0;
    for (int layer = 0; layer < region->layers; layer++)
        symbols |= bb_grant_symbols(&walk->plan->users[region->user[layer]].grant);
    if (symbols >> symbol & 1)
        add_part(tile, uplink_beam(walk, region), BB_ALL_SUBCARRIERS, 0, false);
}

/* Those of the stream in one symbol. */
struct claims {
    int count;
    const struct bb_beam_claim *at[BB_MAX_CLAIMS];
    struct bb_prb_bits prbs; /* of them all */
};

static void find_claims(const struct walk *walk, int symbol, struct claims *claims)
{
    const struct bb_beam_claim *all = bb_plan_entries(walk->plan, &walk->plan->claims);
    claims->count = 0;
    claims->prbs = (struct bb_prb_bits){{0}};
    for (const struct bb_beam_claim *claim = all; claim < all + walk->plan->claims.count; claim++) {
        if (!(claim->streams >> walk->stream & 1) || !(claim->res.symbols >> symbol & 1))
            continue;
        claims->at[claims->count++] = claim;
        for (int word = 0; word < BB_PRB_SET_WORDS; word++)
            claims->prbs.words[word] |= claim->res.prbs.words[word];
    }
}

static void fill_tile(const struct walk *walk, struct tile *tile, const struct claims *claims, int symbol)
{
    int index = walk->plan->region_of_prb[tile->prb_start];
    tile->iq_bits = walk->is_modulated ? bb_modulated_bits(NULL, 0) : 0;
    tile->taken = (unsigned)(tile->part_count = 0);
    if (index != BB_NO_REGION)
        (walk->cell->direction == BB_UPLINK ? add_pusch : add_pdsch)(walk, tile, &walk->plan->regions[index], symbol);
    for (int i = 0; bb_bit_at(claims->prbs.words, tile->prb_start) && i < claims->count; i++) {
        const struct bb_beam_claim *claim = claims->at[i];
        if (bb_bit_at(claim->res.prbs.words, tile->prb_start))
            add_qpsk(walk, tile, bb_beam_of_stream(walk->cell, &claim->beams, walk->stream), claim->res.subcarriers,
                     claim->amplitude);
    }
}

static bool are_equal(const struct bb_scaling *a, const struct bb_scaling *b)
{
    return a->subcarriers == b->subcarriers && a->scaler == b->scaler && a->shifted == b->shifted;
}

/* A section's bundles count from its first PRB, and must be the regions that the weights were made for. */
static bool bundles_fit(const struct walk *walk, const struct tile *run, int prb)
{
    const int16_t *regions = walk->plan->region_of_prb;
    return regions[prb] == regions[prb - 1] ||
           prb - run->prb_start == (regions[prb] - regions[run->prb_start]) * walk->cell->prb_group;
}

static bool goes_on(const struct walk *walk, const struct tile *run, const struct tile *next)
{
    if (run->part_count != next->part_count || run->iq_bits != next->iq_bits)
        return false;
    for (int i = 0; i < run->part_count; i++)
        if (run->parts[i].beam_id != next->parts[i].beam_id ||
            !are_equal(&run->parts[i].scaling, &next->parts[i].scaling) ||
            (run->parts[i].beam_id == DYNAMIC && !bundles_fit(walk, run, next->prb_start)))
            return false;
    return true;
}

/* Returns how many sections the run's parts make. */
static int make_sections(const struct walk *walk, const struct tile *run, int symbol, struct bb_beam_section *sections)
{
    int count = 0, region = walk->plan->region_of_prb[run->prb_start];
    for (const struct part *part = run->parts; part < run->parts + run->part_count; part++) {
        bool is_dynamic = part->beam_id == DYNAMIC;
        int beam_id = is_dynamic ? walk->first_id + region : part->beam_id;
        struct bb_beam_section *own = sections;
        while (own < sections + count && (own->beam_id != beam_id || own->scaling_count == BB_MAX_SCALINGS))
            own++;
        if (own == sections + count)
            sections[count++] = (struct bb_beam_section){
                .id = (uint16_t)walk->ids,
                .prb_start = (int16_t)run->prb_start,
                .prbs = (int16_t)run->prbs,
                .symbol_start = (uint8_t)symbol,
                .symbols = 1,
                .beam_id = (uint16_t)beam_id,
                .bundle_prbs = (uint8_t)(is_dynamic ? walk->cell->prb_group : 0),
                .weights = is_dynamic ? walk->weights + bb_bundle_offset(walk->cell, 0, region) : NULL,
                .iq_bits = (uint8_t)run->iq_bits};
        own->subcarriers |= part->scaling.subcarriers;
        if (walk->is_modulated)
            own->scalings[own->scaling_count++] = part->scaling;
    }
    return count;
}

static bool is_continued_by(const struct bb_beam_section *before, const struct bb_beam_section *next)
{
    bool same = before->symbol_start + before->symbols == next->symbol_start && before->prbs == next->prbs &&
                before->subcarriers == next->subcarriers && before->beam_id == next->beam_id &&
                before->iq_bits == next->iq_bits && before->scaling_count == next->scaling_count;
    for (int i = 0; same && i < next->scaling_count; i++)
        same = are_equal(&before->scalings[i], &next->scalings[i]);
    return same;
}

static bool lengthen(struct walk *walk, const struct bb_beam_section *next, int count)
{
    int first = walk->last_at[next->prb_start], end = first + count;
    if (first == NO_SECTION || end > walk->count ||
        (end < walk->count && walk->sections[end].id == walk->sections[first].id))
        return false;
    for (int i = 0; i < count; i++)
        if (walk->sections[first + i].id != walk->sections[first].id ||
            !is_continued_by(&walk->sections[first + i], &next[i]))
            return false;
    for (int i = first; i < end; i++)
        walk->sections[i].symbols++;
    return true;
}

static void close_run(struct walk *walk, const struct tile *run, int symbol)
{
    struct bb_beam_section own[BB_SUBCARRIERS];
    int count = make_sections(walk, run, symbol, own);
    if (!count || lengthen(walk, own, count) || walk->count + count > BB_MAX_STREAM_SECTIONS)
        return;
    walk->last_at[run->prb_start] = (int16_t)walk->count;
    walk->ids++;
    for (struct bb_beam_section *section = own; section < own + count; section++) {
        if (section->bundle_prbs) {
            bool *sent = &walk->sent[walk->plan->region_of_prb[run->prb_start]];
            size_t bundles = (size_t)bb_ceil_div(run->prbs, section->bundle_prbs);
            section->repeats = !memchr(sent, false, bundles);
            memset(sent, true, bundles);
        }
        walk->sections[walk->count++] = *section;
    }
}

/* A span is a gap, or regions with the same users of which all but the last are whole bundles. */
static void find_spans(struct walk *walk)
{
    const struct bb_plan *plan = walk->plan;
    int end = walk->cell->prbs, next_start = end;
    for (int index = plan->region_count - 1; index >= 0; index--) {
        const struct bb_region *region = &plan->regions[index];
        int own_end = region->prb_start + region->prbs;
        if (own_end < next_start)
            walk->span_end[own_end] = (int16_t)next_start;
        if (index + 1 == plan->region_count || region->prbs != walk->cell->prb_group ||
            !bb_regions_are_alike(region, region + 1))
            end = own_end;
        walk->span_end[next_start = region->prb_start] = (int16_t)end;
    }
    if (next_start > 0)
        walk->span_end[0] = (int16_t)next_start;
}

/* Where the PRBs end that are like the one at `prb`, within a span that ends at `end`. */
static int tile_end(const struct walk *walk, const struct claims *claims, int symbol, int prb, int end)
{
    const struct bb_plan *plan = walk->plan;
    int index = plan->region_of_prb[prb];
    const struct bb_region *region = index == BB_NO_REGION ? NULL : &plan->regions[index];
    unsigned varying = region ? plan->reserved.box.symbols : 0;
    for (int layer = 0; region && walk->is_modulated && layer < region->layers; layer++)
        if (plan->users[region->user[layer]].map.ptrs_symbols >> symbol & 1)
            return prb + 1;
    if (bb_bit_at(claims->prbs.words, prb))
        return prb + 1;
    if (region && region->prb_start != prb && walk->weights)
        end = region->prb_start + region->prbs;
    if (!claims->count && !(varying >> symbol & 1))
        return end;
    unsigned reserved = bb_reserved_subcarriers(&plan->reserved, prb, symbol);
    while (++prb < end && !bb_bit_at(claims->prbs.words, prb) &&
           (!region || bb_reserved_subcarriers(&plan->reserved, prb, symbol) == reserved))
        continue;
    return prb;
}

static void walk_symbol(struct walk *walk, int symbol)
{
    struct claims claims;
    struct tile tiles[2], *run = &tiles[0], *next = &tiles[1];
    find_claims(walk, symbol, &claims);
    run->part_count = run->prb_start = run->prbs = run->iq_bits = 0;
    for (int prb = 0, span_end = 0, end; prb < walk->cell->prbs; prb = end) {
        span_end = prb == span_end ? walk->span_end[prb] : span_end;
        end = tile_end(walk, &claims, symbol, prb, span_end);
        next->prb_start = prb;
        next->prbs = end - prb;
        fill_tile(walk, next, &claims, symbol);
        if (goes_on(walk, run, next)) {
            run->prbs += next->prbs;
            continue;
        }
        close_run(walk, run, symbol);
        struct tile *closed = run;
        run = next;
        next = closed;
    }
    close_run(walk, run, symbol);
}

/* A radio is sent a slot's weights while it still uses those of the slot before, so slots take turns with the ids. */
static int first_dynamic_id(const struct bb_cell *cell, int64_t number, int stream)
{
    int turn = (int)(number % (cell->dynamic_ids / cell->ids_per_slot));
    int before = cell->direction == BB_UPLINK ? 0 : cell->ids_per_slot - cell->antennas * cell->prbs;
    return cell->first_dynamic_id + turn * cell->ids_per_slot + before + stream * cell->prbs;
}

int bb_stream_sections(const struct bb_cell *cell, void *const *host, int64_t number, bool has_weights, int stream,
                       struct bb_beam_section sections[BB_MAX_STREAM_SECTIONS])
{
    const uint8_t *bundles = has_weights ? host[BB_BUFFER_BUNDLES] : NULL;
    struct walk walk = {.cell = cell,
                        .plan = host[BB_BUFFER_PLAN],
                        .weights = bundles ? bundles + bb_bundle_offset(cell, stream, 0) : NULL,
                        .stream = stream,
                        .first_id = first_dynamic_id(cell, number, stream),
                        .is_modulated = cell->compression == BB_COMPRESSION_MODULATION,
                        .level = powf(10, (float)cell->level_dbfs / 20),
                        .sections = sections};
    memset(walk.last_at, NO_SECTION, sizeof walk.last_at);
    find_spans(&walk);
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        walk_symbol(&walk, symbol);
    return walk.count;
}

size_t bb_copy_modulated_prbs(uint8_t *to, const uint8_t *first_prb, int prbs, int iq_bits)
{
    enum { ROOM = 3 * BB_MODULATED_BITS, MOVE = 16 };
    size_t bytes = 3 * (size_t)iq_bits, total = bytes * (size_t)prbs;
    if (bytes == ROOM) {
        memcpy(to, first_prb, total);
        return total;
    }
    /* A copy of this size is one move, and the next PRB overwrites what is too much. */
    size_t done = 0;
#pragma GCC unroll 4
    for (; done + MOVE <= total; done += bytes, first_prb += ROOM)
        memcpy(to + done, first_prb, MOVE);
    for (; done < total; done += bytes, first_prb += ROOM)
        memcpy(to + done, first_prb, bytes);
    return total;
}

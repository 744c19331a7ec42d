#include "offline/details.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/common/demap.h"
#include "kernels/common/tables.h"

struct source {
    const struct bb_cell *cell;
    void *const *host;
    const struct bb_plan *plan;
    const struct bb_user *user;
    float scale; /* back to the samples' own level */
};

static void shape_of(const struct source *source, enum bb_detail_kind kind, struct bb_detail *detail)
{
    const struct bb_transport *transport = &source->user->transport;
    size_t *shape = detail->shape, layers = (size_t)transport->layers;
    detail->axes = BB_DETAILS - (int)kind;
    detail->is_complex = kind != BB_DETAIL_LLRS;
    shape[1] = shape[2] = 1;
    if (kind == BB_DETAIL_CHANNEL) {
        shape[0] = layers;
        shape[1] = (size_t)bb_cell_streams(source->cell);
        shape[2] = 0;
        BB_EACH_SEGMENT (segment, source->plan, source->user)
            shape[2] += (size_t)segment->grant.prbs * BB_SUBCARRIERS;
    } else if (kind == BB_DETAIL_SYMBOLS) {
        shape[0] = (size_t)transport->elements + (size_t)(transport->first_bit / transport->bits_per_symbol) / layers;
        shape[1] = layers;
    } else {
        shape[0] = (size_t)bb_transport_coded_bits(transport);
    }
    detail->floats = (detail->is_complex ? 2 : 1) * shape[0] * shape[1] * shape[2];
}

/* Returns the end of what it wrote. */
static struct bb_complex *read_channel_row(const struct source *source, const struct bb_user *segment, int row,
                                           struct bb_complex *out)
{
    const struct bb_complex *channel = source->host[BB_BUFFER_DUMP_CHANNEL];
    for (int prb = segment->grant.prb_start; prb < segment->grant.prb_start + segment->grant.prbs; prb++) {
        const struct bb_region *region = &source->plan->regions[source->plan->region_of_prb[prb]];
        int first_layer = 0;
        while (region->user[first_layer] != segment - source->plan->users)
            first_layer++;
        size_t tile = (size_t)(first_layer * bb_cell_streams(source->cell) + row) * source->cell->prbs + prb;
        for (size_t k = 0; k < BB_SUBCARRIERS; k++)
            *out++ = bb_cscale(channel[tile * BB_SUBCARRIERS + k], source->scale);
    }
    return out;
}

/* A grant's segments follow each other. */
static void read_channel(const struct source *source, const struct bb_detail *detail)
{
    struct bb_complex *out = (struct bb_complex *)detail->values;
    for (int row = 0; row < (int)(detail->shape[0] * detail->shape[1]); row++)
        BB_EACH_SEGMENT (segment, source->plan, source->user)
            out = read_channel_row(source, segment, row, out);
}

static void read_symbols(const struct source *source, const struct bb_detail *detail)
{
    const struct bb_complex *points = source->host[BB_BUFFER_DUMP_POINTS];
    memcpy(detail->values, points + source->user->first_point, detail->floats * sizeof(float));
}

static void read_llrs(const struct source *source, const struct bb_detail *detail)
{
    int first = source->user->transport.first_bit;
    const int8_t *llrs = (const int8_t *)source->host[BB_BUFFER_LLRS] + source->user->first_llr + first;
    struct bb_gold gold = bb_gold_seek(&bb_tables()->gold, bb_scrambling_c_init(&source->user->grant), first);
    for (size_t i = 0; i < detail->floats; i++)
        detail->values[i] = (float)(bb_gold_next(&gold, 1) ? -llrs[i] : llrs[i]) / BB_LLR_PER_NAT;
}

bool bb_detail_read(struct bb_detail *detail, enum bb_detail_kind kind, const struct bb_results *results, int block,
                    float gain_db, struct bb_error *error)
{
    const struct bb_plan *plan = results->host[BB_BUFFER_PLAN];
    const struct source source = {results->cell, results->host, plan, &plan->users[block], powf(10, -gain_db / 20)};
    shape_of(&source, kind, detail);
    if (detail->floats >= detail->room) {
        free(detail->values);
        detail->values = malloc((detail->floats + 1) * sizeof(float));
        detail->room = detail->values ? detail->floats + 1 : 0;
    }
    if (!detail->values)
        return bb_fail(error, "out of memory");
    (kind == BB_DETAIL_CHANNEL ? read_channel : kind == BB_DETAIL_SYMBOLS ? read_symbols : read_llrs)(&source, detail);
    return true;
}

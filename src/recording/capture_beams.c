#include "recording/capture_beams.h"

#include <math.h>

#include "config/config.h"

enum { SRS_SYMBOLS = 0x3f00 };

/* With numPrbc 0 the bundles are those of a carrier that is not known, so each is tried, from the widest. */
static enum bb_oran_fault read_for_any_carrier(struct bb_oran_section section, struct bb_oran_extensions *extensions)
{
    if (section.prbs || !(section.extension_types >> BB_ORAN_BUNDLES & 1))
        return bb_oran_read_extensions(&section, 0, extensions);
    for (int pass = 0; pass < 2; pass++)
        for (section.prbs = BB_MAX_PRBS; section.prbs > 0; section.prbs--)
            if ((pass || bb_is_channel_width(section.prbs, 0)) && !bb_oran_read_extensions(&section, 0, extensions))
                return BB_ORAN_SOUND;
    section.prbs = BB_MAX_PRBS;
    return bb_oran_read_extensions(&section, 0, extensions);
}

void bb_beam_stats_add(struct bb_beam_stats *stats, struct bb_oran_section section)
{
    struct bb_oran_extensions extensions;
    enum bb_oran_fault fault = read_for_any_carrier(section, &extensions);
    stats->faults[fault]++;
    if (fault)
        return;
    for (int bundle = 0; bundle < extensions.bundles; bundle++)
        if (bb_oran_bundle_beam(&extensions, bundle))
            bb_id_set_add(&stats->ids, bb_oran_bundle_beam(&extensions, bundle));
    if (!extensions.has_weights)
        return;
    stats->vectors += extensions.bundles;
    stats->by_antennas[extensions.format.antennas] += extensions.bundles;
    stats->by_format[2 * extensions.format.bits + extensions.format.bfp] += extensions.bundles;
    stats->by_bundle_prbs[extensions.bundle_prbs] += extensions.bundles;
}

static int commonest(const int64_t *counts, int count)
{
    int best = 0;
    for (int i = 1; i < count; i++)
        best = counts[i] > counts[best] ? i : best;
    return best;
}

struct bb_oran_weight_format bb_beam_stats_format(const struct bb_beam_stats *stats)
{
    int format = commonest(stats->by_format, BB_COUNT(stats->by_format));
    return (struct bb_oran_weight_format){commonest(stats->by_antennas, BB_COUNT(stats->by_antennas)), format / 2,
                                          format % 2};
}

int bb_beam_stats_bundle_prbs(const struct bb_beam_stats *stats)
{
    return commonest(stats->by_bundle_prbs, BB_COUNT(stats->by_bundle_prbs));
}

bool bb_stream_is_category_b(const struct bb_stream_stats *stream)
{
    return stream->beams.vectors || stream->srs ||
           stream->extensions & (BB_BIT(BB_ORAN_ONE_SCALE) | BB_BIT(BB_ORAN_SCALES) | BB_BIT(BB_ORAN_BUNDLES));
}

void bb_stream_find_srs(struct bb_stream_stats *stream)
{
    int early = 0, late = 0;
    for (int i = 0; i < stream->port_count; i++)
        ++*(stream->ports[i].symbols & ~(unsigned)SRS_SYMBOLS ? &early : &late);
    /* A capture of less than a slot may only have been cut there. */
    if (stream->direction != BB_UPLINK || !early || !late || stream->symbols <= BB_SYMBOLS ||
        stream->port_count == BB_COUNT(stream->ports))
        return;
    struct bb_plane_stats *data = &stream->planes[BB_USER_PLANE], *srs = &stream->planes[BB_SRS_PLANE];
    memset(data->offsets, 0, sizeof data->offsets);
    *srs = *data;
    for (const struct bb_port_stats *port = stream->ports; port < stream->ports + stream->port_count; port++) {
        bool is_srs = !(port->symbols & ~(unsigned)SRS_SYMBOLS);
        for (int numerology = 0; numerology < BB_NUMEROLOGIES; numerology++)
            bb_offsets_merge(&(is_srs ? srs : data)->offsets[numerology], port->offsets[numerology]);
        if (!is_srs)
            continue;
        stream->srs += port->offsets[0].count;
        bb_id_set_add(&stream->srs_eaxc, port->eaxc);
        stream->eaxc[BB_USER_PLANE].words[port->eaxc / 64] &= ~BB_BIT(port->eaxc % 64);
    }
}

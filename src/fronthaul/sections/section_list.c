#include "fronthaul/sections/section_list.h"

#include "base/memory.h"

enum { FIRST_ID = 1, LAST_ID = 4095 };

/* A stream's sections are rarely more than ten. One stream may have the most, and they all so many in the mean. */
enum { MEAN_SECTIONS = 1024 };

struct bb_section_list *bb_section_list_create(const struct bb_cell *cell, struct bb_error *error)
{
    int room = BB_MAX_STREAM_SECTIONS + (cell->array && cell->role != BB_ROLE_SRS ? cell->antennas * MEAN_SECTIONS : 0);
    struct bb_section_list *list =
        bb_memory_zeros(sizeof *list + (size_t)room * (sizeof *list->sections + sizeof *list->piece_prbs), error);
    if (!list)
        return NULL;
    list->room = room;
    list->sections = (void *)(list + 1);
    list->piece_prbs = (void *)(list->sections + room);
    return list;
}

struct bb_oran_head bb_section_head(const struct bb_section_rules *rules, int64_t number, int symbol, int stream)
{
    return (struct bb_oran_head){.cell = &rules->cell,
                                 .number = number,
                                 .symbol = symbol,
                                 .eaxc = rules->wire.eaxc[rules->cell.direction].values[stream],
                                 .format = rules->wire.formats[rules->cell.direction],
                                 .all_prbs = rules->wire.all_prbs};
}

/* O-RAN's masks have the first subcarrier in their highest bit. */
static int element_mask(unsigned subcarriers)
{
    static const uint8_t reversed[16] = {0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15};
    return reversed[subcarriers & 15] << 8 | reversed[subcarriers >> 4 & 15] << 4 | reversed[subcarriers >> 8 & 15];
}

void bb_section_request(const struct bb_section_rules *rules, const struct bb_beam_section *section, int done,
                        int piece_prbs, struct bb_oran_request *request)
{
    const struct bb_cell *cell = &rules->cell;
    int bundle = section->bundle_prbs ? done / section->bundle_prbs : 0;
    request->id = section->id + done / piece_prbs;
    request->first_prb = section->prb_start + done;
    request->prbs = bb_min(piece_prbs, section->prbs - done);
    request->symbols = section->symbols;
    request->element_mask = element_mask(section->subcarriers);
    request->beam = section->beam_id + bundle;
    request->bundle_prbs = rules->wire.beam_extension == BB_ORAN_BUNDLES ? section->bundle_prbs : 0;
    request->beams = NULL;
    request->weights_stride = (size_t)bb_beam_stride(cell);
    request->weights =
        section->bundle_prbs && !section->repeats ? section->weights + bundle * request->weights_stride : NULL;
    request->weight_format =
        (struct bb_oran_weight_format){cell->array, cell->weight_bits, cell->weight_compression == BB_COMPRESSION_BFP};
    request->scales.count = section->scaling_count;
    for (int i = 0; i < section->scaling_count; i++) {
        const struct bb_scaling *scaling = &section->scalings[i];
        request->scales.sets[i] =
            (struct bb_oran_scale){element_mask(scaling->subcarriers), scaling->shifted, scaling->scaler};
    }
}

/* The most PRBs of a section that a message of its own would take. */
static int longest_piece(const struct bb_section_rules *rules, const struct bb_beam_section *section)
{
    bool has_bundles = rules->wire.beam_extension == BB_ORAN_BUNDLES;
    if (section->bundle_prbs && !has_bundles)
        return section->bundle_prbs;
    if (section->beam_id && !section->bundle_prbs && has_bundles) /* its weights go as one bundle */
        return bb_min(section->prbs, BB_ORAN_MAX_SECTION);
    const struct bb_oran_writer empty = {bb_section_head(rules, 0, 0, 0), NULL,
                                         BB_ORAN_HEADER_BYTES + BB_ORAN_CONTROL_BYTES, rules->most_bytes, 0};
    struct bb_oran_request request;
    bb_section_request(rules, section, 0, section->prbs, &request);
    return bb_oran_section_prbs(&empty, &request);
}

/* Of sections that share an id, and so are cut alike. */
static int common_piece(const struct bb_section_rules *rules, const struct bb_beam_section *first, int count)
{
    int prbs = first->prbs;
    for (int i = 0; i < count; i++)
        prbs = bb_min(prbs, longest_piece(rules, &first[i]));
    for (int i = 0; i < count && prbs < first->prbs; i++)
        prbs -= first[i].bundle_prbs ? prbs % first[i].bundle_prbs : 0;
    return prbs;
}

/* Numbers a stream's pieces. False if the ids run out. */
static bool cut(struct bb_section_list *list, const struct bb_section_rules *rules, struct bb_section_span span)
{
    int id = FIRST_ID;
    for (int first = span.first, end; first < span.end; first = end) {
        struct bb_beam_section *section = &list->sections[first];
        for (end = first + 1; end < span.end && list->sections[end].id == section->id;)
            end++;
        int prbs = common_piece(rules, section, end - first);
        if (prbs <= 0 || id + bb_ceil_div(section->prbs, prbs) > LAST_ID + 1)
            return false;
        list->starts |= 1u << section->symbol_start;
        list->covered |= bb_symbols_in(section->symbol_start, section->symbol_start + section->symbols);
        for (int i = first; i < end; i++) {
            list->weighted |= (unsigned)(list->sections[i].bundle_prbs && !list->sections[i].repeats)
                              << section->symbol_start;
            list->sections[i].id = (uint16_t)id;
            list->piece_prbs[i] = (int16_t)prbs;
        }
        id += bb_ceil_div(section->prbs, prbs);
    }
    return true;
}

static void begin(struct bb_section_list *list, int64_t number)
{
    list->number = number;
    list->starts = list->weighted = list->covered = 0;
}

/* Whether a symbol has these PRBs, and neither of their neighbours. */
static bool has_run(const struct bb_prb_set *set, int symbol, int first, int end)
{
    return symbol >= 0 && symbol < BB_SYMBOLS && bb_prb_set_find(set, symbol, bb_max(first - 1, 0), true) == first &&
           bb_prb_set_find(set, symbol, first, false) == end;
}

void bb_section_list_of_prbs(struct bb_section_list *list, const struct bb_section_rules *rules, int64_t number,
                             const struct bb_prb_set *prbs)
{
    const struct bb_cell *cell = &rules->cell;
    struct bb_prb_set carrier = {0};
    if (!prbs)
        bb_prb_set_add(&carrier, bb_cell_symbols(cell, number), 0, cell->prbs);
    prbs = prbs ? prbs : &carrier;
    begin(list, number);
    int count = 0;
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        for (int first, end = 0; (first = bb_prb_set_find(prbs, symbol, end, true)) < cell->prbs;) {
            end = bb_prb_set_find(prbs, symbol, first, false);
            if (has_run(prbs, symbol - 1, first, end))
                continue;
            int symbols = 1;
            while (has_run(prbs, symbol + symbols, first, end))
                symbols++;
            list->sections[count] = (struct bb_beam_section){.id = (uint16_t)count,
                                                             .prb_start = (int16_t)first,
                                                             .prbs = (int16_t)(end - first),
                                                             .symbol_start = (uint8_t)symbol,
                                                             .symbols = (uint8_t)symbols,
                                                             .subcarriers = BB_ORAN_ALL_ELEMENTS};
            count++;
        }
    for (int stream = 0; stream < cell->antennas; stream++)
        list->streams[stream] = (struct bb_section_span){0, count};
    cut(list, rules, list->streams[0]); /* every other PRB of each symbol would still have an id */
}

bool bb_section_list_of_plan(struct bb_section_list *list, const struct bb_section_rules *rules, int64_t number,
                             void *const *host, bool has_weights)
{
    begin(list, number);
    for (int stream = 0, count = 0; stream < rules->cell.antennas; stream++) {
        if (list->room - count < BB_MAX_STREAM_SECTIONS)
            return false;
        int first = count;
        count += bb_stream_sections(&rules->cell, host, number, has_weights, stream, list->sections + first);
        list->streams[stream] = (struct bb_section_span){first, count};
        if (!cut(list, rules, list->streams[stream]))
            return false;
    }
    return true;
}

#include "mac/setup.h"

#include <stdlib.h>

#include "mac/beam_table.h"
#include "mac/oai.h"
#include "mac/translate.h"

enum {
    BCH_PAYLOAD = 0x100F,
    SEQUENCE_LENGTH = 0x1011,
    PRACH_SPACING,
    RESTRICTED_SET,
    FD_OCCASIONS,
    ROOT_INDEX,
    K1 = 0x1017,
    ZERO_CORRELATION_ZONE,
    SSB_MASK = 0x1022,
    PRECODING_TABLE = 0x104B, /* of 222.10.06 */
    SSB_CASE = 0xA002,        /* OpenAirInterface's */
};

enum { LONG_ROOTS = 838, SHORT_ROOTS = 138, MOST_PORTS = 32 };

void bb_setup_take_prach(struct bb_mac_setup *setup, const struct bb_cell *cell, const struct bb_prach_config *prach)
{
    enum bb_prach_format format = bb_prach_row(bb_prach_table_of(cell, prach->table), prach->config_index)->format;
    setup->short_prach = !bb_prach_is_long(format);
    setup->restricted_set = (int)prach->restricted_set;
    setup->fd_occasions = prach->fdm;
    for (int i = 0; i < prach->fdm; i++)
        setup->occasions[i] =
            (struct bb_fd_occasion){prach->root_index, prach->prb_start + i * bb_prach_prbs(cell, format)};
}

/* Those that it does not have yet, as far as there is room. */
static void add_files_matrices(struct bb_mac_setup *setup, const struct bb_control_config *control)
{
    const struct bb_precoding_matrix *end = setup->matrices + setup->matrix_count;
    for (const struct bb_precoding_matrix *matrix = control->matrices;
         matrix < control->matrices + control->matrix_count; matrix++) {
        const struct bb_precoding_matrix *own = setup->matrices;
        while (own < end && own->pmi != matrix->pmi)
            own++;
        struct bb_complex *weights =
            own == end ? bb_setup_add_matrix(setup, matrix->pmi, matrix->layers, matrix->antennas) : NULL;
        if (weights)
            memcpy(weights, control->weights + matrix->first_weight,
                   (size_t)matrix->layers * matrix->antennas * sizeof *weights);
    }
}

void bb_setup_init(struct bb_mac_setup *setup, const struct bb_cell_config *config)
{
    const struct bb_control_config *control = &config->control;
    memset(setup, 0, offsetof(struct bb_mac_setup, matrices));
    setup->ssb_case = control->has_ssb ? (int)control->ssb.pattern : BB_NOT_GIVEN;
    setup->l_max = control->has_ssb ? control->ssb.l_max : BB_NOT_GIVEN;
    setup->short_prach = BB_NOT_GIVEN;
    setup->carrier = bb_carrier_of(config);
    setup->short_prefix = bb_oai_shortens_prach_prefix(config);
    for (int i = 0; i < BB_MAX_PRACH_FDM; i++)
        setup->occasions[i] = (struct bb_fd_occasion){BB_NOT_GIVEN, BB_NOT_GIVEN};
    if (control->has_prach)
        bb_setup_take_prach(setup, &config->cell, &control->prach);
    add_files_matrices(setup, control);
}

struct bb_complex *bb_setup_add_matrix(struct bb_mac_setup *setup, int pmi, int layers, int antennas)
{
    if (setup->matrix_count == BB_MOST_MAC_MATRICES || layers * antennas > BB_MOST_MAC_WEIGHTS - setup->weight_count)
        return NULL;
    setup->matrices[setup->matrix_count++] = (struct bb_precoding_matrix){pmi, layers, antennas, setup->weight_count};
    setup->weight_count += layers * antennas;
    return setup->weights + setup->weight_count - layers * antennas;
}

static bool take_matrix(struct bb_mac_setup *setup, struct bb_codec *codec, int most_antennas, struct bb_error *error)
{
    int pmi = bb_codec_value(codec, 0, 2), layers = bb_codec_value(codec, 0, 2), antennas = bb_codec_value(codec, 0, 2);
    if (codec->overrun)
        return true;
    if (!pmi)
        return bb_invalid(error, "TLV 0x%04X has a matrix with PMidx 0, which stands for no precoding",
                          PRECODING_TABLE);
    if (layers < 1 || layers > MOST_PORTS || antennas < 1 || antennas > most_antennas)
        return bb_invalid(error,
                          "TLV 0x%04X: matrix %d has %d layers and %d antennas; use 1 to %d and, by "
                          "downlink.antennas, 1 to %d",
                          PRECODING_TABLE, pmi, layers, antennas, MOST_PORTS, most_antennas);
    struct bb_complex *weights = bb_setup_add_matrix(setup, pmi, layers, antennas);
    for (int i = 0; weights && i < layers * antennas; i++)
        weights[i] = bb_fapi_weight(codec, (struct bb_complex){0, 0});
    return weights || bb_invalid(error, "TLV 0x%04X: matrix %d passes the limit of %d matrices or %d weights",
                                 PRECODING_TABLE, pmi, BB_MOST_MAC_MATRICES, BB_MOST_MAC_WEIGHTS);
}

/* A request's tables together replace the earlier one. */
static bool take_matrices(struct bb_setup_reader *reader, const struct bb_fapi_tlv *tlv, struct bb_error *error)
{
    struct bb_mac_setup *setup = reader->setup;
    struct bb_codec codec = bb_fapi_tlv_reader(tlv);
    if (!reader->has_matrices)
        setup->matrix_count = setup->weight_count = 0;
    reader->has_matrices = true;
    for (int left = bb_codec_value(&codec, 0, 2); left > 0 && !codec.overrun; left--)
        if (!take_matrix(setup, &codec, bb_cell_config_antennas(reader->config, BB_DOWNLINK), error))
            return false;
    return !codec.overrun || bb_invalid(error, "TLV 0x%04X ends inside a matrix", PRECODING_TABLE);
}

/* `field` may be NULL. */
static bool take_number(const struct bb_fapi_tlv *tlv, const char *name, int most, int *field, struct bb_error *error)
{
    int value = bb_fapi_tlv_number(tlv);
    if (value < 0 || value > most)
        return bb_invalid(error, "TLV 0x%04X (%s) is %d; use 0 to %d", tlv->tag, name, value, most);
    if (field)
        *field = value;
    return true;
}

static bool take_of_occasion(struct bb_setup_reader *reader, const struct bb_fapi_tlv *tlv, struct bb_error *error)
{
    int *count = tlv->tag == ROOT_INDEX ? &reader->roots : &reader->offsets;
    if (*count == BB_MAX_PRACH_FDM)
        return bb_invalid(error, "TLV 0x%04X comes for more than %d PRACH occasions", tlv->tag, BB_MAX_PRACH_FDM);
    struct bb_fd_occasion *occasion = &reader->setup->occasions[(*count)++];
    reader->setup->fd_occasions = bb_max(reader->setup->fd_occasions, *count);
    if (tlv->tag == ROOT_INDEX)
        return take_number(tlv, "prachRootSequenceIndex", LONG_ROOTS - 1, &occasion->root_index, error);
    return take_number(tlv, "k1", reader->config->cell.prbs - 1, &occasion->prb_start, error);
}

static bool take_ssb_case(const struct bb_setup_reader *reader, const struct bb_fapi_tlv *tlv, struct bb_error *error)
{
    int *pattern = &reader->setup->ssb_case, scs_khz = reader->config->cell.scs_khz;
    if (!take_number(tlv, "the SSB's case", BB_SSB_CASE_E, pattern, error))
        return false;
    int own_khz = bb_ssb_case_scs_khz((enum bb_ssb_case)(*pattern));
    return own_khz == scs_khz || own_khz == 2 * scs_khz ||
           bb_invalid(error, "TLV 0x%04X gives SSB case %c, but an SSB must have the carrier's %d kHz or twice that",
                      SSB_CASE, 'A' + *pattern, scs_khz);
}

bool bb_setup_take(struct bb_setup_reader *reader, const struct bb_fapi_tlv *tlv, struct bb_error *error)
{
    struct bb_mac_setup *setup = reader->setup;
    switch (tlv->tag) {
    case BCH_PAYLOAD:
        return take_number(tlv, "BchPayload", 2, NULL, error);
    case SSB_CASE:
        return take_ssb_case(reader, tlv, error);
    case SEQUENCE_LENGTH:
        return take_number(tlv, "prachSequenceLength", 1, &setup->short_prach, error);
    case PRACH_SPACING:
        reader->prach_spacing = 1 + (uint8_t)bb_fapi_tlv_number(tlv);
        return true;
    case RESTRICTED_SET:
        return take_number(tlv, "restrictedSetConfig", BB_RESTRICTED_B, &setup->restricted_set, error);
    case FD_OCCASIONS:
        return take_number(tlv, "numPrachFdOccasions", BB_MAX_PRACH_FDM, &setup->fd_occasions, error);
    case ROOT_INDEX:
    case K1:
        return take_of_occasion(reader, tlv, error);
    case ZERO_CORRELATION_ZONE: /* each PDU has its N_CS */
        return take_number(tlv, "prachZeroCorrConf", BB_PRACH_ZONES - 1, NULL, error);
    case SSB_MASK:
        setup->has_ssb |= tlv->length && bb_fapi_tlv_number(tlv);
        return true;
    case BB_BEAM_TABLE_TAG:
        return bb_beam_table_take(reader, tlv, error);
    case PRECODING_TABLE:
        return take_matrices(reader, tlv, error);
    default:
        return true;
    }
}

static bool check_short_prach(const struct bb_setup_reader *reader, struct bb_error *error)
{
    const struct bb_mac_setup *setup = reader->setup;
    int numerology = bb_numerology(&reader->config->cell);
    if (reader->prach_spacing && reader->prach_spacing - 1 != numerology)
        return bb_invalid(error, "TLV 0x%04X (prachSubCSpacing) is %d, but short preambles must have the carrier's, %d",
                          PRACH_SPACING, reader->prach_spacing - 1, numerology);
    if (setup->restricted_set != BB_UNRESTRICTED)
        return bb_invalid(error, "TLV 0x%04X (restrictedSetConfig) is %d, but short preambles have no restricted set",
                          RESTRICTED_SET, setup->restricted_set);
    for (int i = 0; i < setup->fd_occasions; i++)
        if (setup->occasions[i].root_index >= SHORT_ROOTS)
            return bb_invalid(error, "TLV 0x%04X (prachRootSequenceIndex) is %d; short preambles have 0 to %d",
                              ROOT_INDEX, setup->occasions[i].root_index, SHORT_ROOTS - 1);
    return true;
}

static int compare_matrices(const void *a, const void *b)
{
    return ((const struct bb_precoding_matrix *)a)->pmi - ((const struct bb_precoding_matrix *)b)->pmi;
}

bool bb_setup_finish(const struct bb_setup_reader *reader, struct bb_error *error)
{
    struct bb_mac_setup *setup = reader->setup;
    add_files_matrices(setup, &reader->config->control);
    qsort(setup->matrices, (size_t)setup->matrix_count, sizeof setup->matrices[0], compare_matrices);
    for (int i = 1; i < setup->matrix_count; i++)
        if (setup->matrices[i].pmi == setup->matrices[i - 1].pmi)
            return bb_invalid(error, "TLV 0x%04X has two matrices with PMidx %d", PRECODING_TABLE,
                              setup->matrices[i].pmi);
    return bb_beam_table_finish(reader, error) && (setup->short_prach != 1 || check_short_prach(reader, error));
}

static int put_given(struct bb_codec *out, int tag, int value, int length)
{
    if (value != BB_NOT_GIVEN)
        bb_fapi_put_tlv(out, tag, value, length);
    return value != BB_NOT_GIVEN;
}

/* A TLV of its own, since one holds only 64 KB. */
static void put_matrix(struct bb_codec *out, const struct bb_precoding_matrix *matrix, const struct bb_complex *weights)
{
    enum { HEAD_BYTES = 8, WEIGHT_BYTES = 4 };
    int count = matrix->layers * matrix->antennas;
    const int head[] = {PRECODING_TABLE, HEAD_BYTES + WEIGHT_BYTES * count, 1, matrix->pmi, matrix->layers,
                        matrix->antennas};
    for (int i = 0; i < BB_COUNT(head); i++)
        bb_codec_value(out, head[i], 2);
    for (const struct bb_complex *weight = weights + matrix->first_weight; count--; weight++)
        bb_fapi_weight(out, *weight);
}

int bb_put_setup(struct bb_codec *out, const struct bb_cell_config *config, const struct bb_mac_setup *setup)
{
    int count = put_given(out, SSB_CASE, setup->ssb_case, 1);
    count += put_given(out, SSB_MASK, setup->has_ssb ? INT32_MIN : BB_NOT_GIVEN, 4);
    count += put_given(out, SEQUENCE_LENGTH, setup->short_prach, 1);
    count += put_given(out, PRACH_SPACING, setup->short_prach == 1 ? bb_numerology(&config->cell) : BB_NOT_GIVEN, 1);
    count += put_given(out, RESTRICTED_SET, setup->restricted_set, 1);
    count += put_given(out, FD_OCCASIONS, setup->fd_occasions, 1);
    for (const struct bb_fd_occasion *occasion = setup->occasions; occasion < setup->occasions + setup->fd_occasions;
         occasion++) {
        count += put_given(out, ROOT_INDEX, occasion->root_index, 2);
        count += put_given(out, K1, occasion->prb_start, 2);
    }
    for (int i = config->control.matrix_count; i < setup->matrix_count; i++, count++)
        put_matrix(out, &setup->matrices[i], setup->weights);
    return count + bb_put_beam_table(out, &config->cell, setup);
}

#include "emulator/ue_control.h"

#include <string.h>

#include "emulator/ru_beams.h"
#include "kernels/ofdm/level.h"
#include "nr/coreset.h"
#include "nr/csi_rs_pattern.h"
#include "phy/request.h"

struct comparison {
    const struct bb_ue_control_slot *slot;
    const struct bb_precoding *precoding;
    int prb_start; /* of the PDU's extent */
    float amplitude;
    double error, power;
    struct bb_complex beams[BB_MAX_STREAMS * BB_MAX_ANTENNAS]; /* with category B */
};

/* NULL for PMI 0. */
static const struct bb_precoding_matrix *matrix_at(const struct comparison *c, int prb)
{
    const struct bb_precoding *precoding = c->precoding;
    const struct bb_codebook *codebook = &c->slot->codebook;
    int prg = precoding->count > 1 ? prb / precoding->prg_prbs - c->prb_start / precoding->prg_prbs : 0;
    for (int i = 0; precoding->count && i < codebook->count; i++)
        if (codebook->matrices[i].pmi == precoding->pmis[prg])
            return &codebook->matrices[i];
    return NULL;
}

static struct bb_complex weight_of(const struct comparison *c, const struct bb_precoding_matrix *matrix, int port,
                                   int antenna)
{
    if (!matrix || antenna >= matrix->antennas)
        return bb_cmake(!matrix && port == antenna, 0);
    return c->slot->codebook.weights[matrix->first_weight + port * matrix->antennas + antenna];
}

static void add(struct comparison *c, struct bb_complex heard, struct bb_complex right)
{
    c->error += bb_cpower(bb_csub(heard, right));
    c->power += bb_cpower(right);
}

/* One RE, on which some ports from `first_port` on send `values`. */
static void compare(struct comparison *c, int symbol, int subcarrier, const struct bb_complex *values, int first_port,
                    int ports)
{
    const struct bb_ue_control_slot *slot = c->slot;
    int prb = subcarrier / BB_SUBCARRIERS, antennas = bb_cell_array(slot->cell);
    const struct bb_precoding_matrix *matrix = matrix_at(c, prb);
    struct bb_complex right[BB_MAX_ANTENNAS] = {0};
    for (int stream = 0; stream < slot->cell->antennas; stream++)
        for (int s = 0; s < ports; s++)
            bb_ru_add_stream(slot->cell, c->beams, stream,
                             bb_cmul(weight_of(c, matrix, first_port + s, stream), values[s]), right);
    for (int antenna = 0; antenna < antennas; antenna++)
        add(c, slot->grid[bb_grid_index(antennas, prb, antenna, symbol) + subcarrier % BB_SUBCARRIERS],
            bb_cscale(right[antenna], c->amplitude * slot->unit));
}

static struct bb_complex qpsk(uint64_t bits)
{
    return bb_cscale(bb_cmake(bits & 1 ? -1 : 1, bits & 2 ? -1 : 1), (float)M_SQRT1_2);
}

static struct bb_gold gold_at(uint32_t c_init, int position)
{
    return bb_gold_seek(&bb_tables()->gold, c_init, position);
}

/* One of the four symbols of an SSB of twice the carrier's spacing, from within its beam, at the scale of a unit RE. */
static void demodulate_half(const struct comparison *c, const struct bb_ssb *ssb, int nth, struct bb_complex *values)
{
    const struct bb_cell *cell = c->slot->cell;
    const struct bb_precoding_matrix *matrix = matrix_at(c, c->prb_start);
    int symbol = ssb->symbol_start + nth / 2, size = cell->fft_size;
    int start = bb_cell_prefix(cell, c->slot->number, symbol) + bb_ssb_half_shift(cell, nth % 2);
    float phase = (float)bb_ssb_half_phase(cell, c->slot->number, symbol, nth % 2), norm = 0;
    for (int antenna = 0; antenna < cell->antennas; antenna++)
        norm += bb_cpower(weight_of(c, matrix, 0, antenna));
    float scale = 1 / (sqrtf((float)size / 2) * fmaxf(norm, 1e-20f) * bb_downlink_gain(cell));
    memset(values, 0, BB_SSB_SUBCARRIERS * sizeof *values);
    for (int n = 0; n < size / 2; n++) {
        struct bb_complex sum = {0, 0};
        for (int antenna = 0; antenna < cell->antennas; antenna++) {
            const int16_t *row =
                (const int16_t *)((const char *)c->slot->samples + bb_cell_row_offset(cell, symbol, antenna));
            sum = bb_cadd(sum, bb_conj_mul(weight_of(c, matrix, 0, antenna),
                                           bb_cmake(row[2 * (start + n)], row[2 * (start + n) + 1])));
        }
        int lowest = (ssb->subcarrier_start - cell->prbs * BB_SUBCARRIERS / 2) * n % size;
        struct bb_complex step = bb_cexpj(-4 * BB_PI * (float)n / (float)size);
        sum = bb_cmul(bb_cscale(sum, scale), bb_cexpj(-phase - 2 * BB_PI * (float)lowest / (float)size));
        for (int k = 0; k < BB_SSB_SUBCARRIERS; k++, sum = bb_cmul(sum, step))
            values[k] = bb_cadd(values[k], sum);
    }
}

static void compare_ssb(struct comparison *c, const struct bb_ssb *ssb)
{
    const struct bb_cell *cell = c->slot->cell;
    int half_frame = 2 * bb_cell_slot_in_frame(cell, c->slot->number) / bb_cell_slots_per_frame(cell);
    struct bb_ssb_bits bits;
    bb_ssb_encode(ssb, cell->pci, bb_cell_sfn(cell, c->slot->number), half_frame, &bb_tables()->gold, &bb_tables()->dci,
                  &bits);
    for (int nth = 0; nth < BB_SSB_SYMBOLS; nth++) {
        struct bb_complex heard[BB_SSB_SUBCARRIERS] = {0};
        if (ssb->double_spacing)
            demodulate_half(c, ssb, nth, heard);
        float gain = nth ? 1 : powf(10, (float)ssb->pss_db / 20);
        for (int k = 0; k < BB_SSB_SUBCARRIERS; k++) {
            struct bb_complex value = bb_cscale(bb_ssb_value(&bits, nth, k), gain);
            if (ssb->double_spacing)
                add(c, heard[k], bb_cscale(value, c->amplitude));
            else
                compare(c, ssb->symbol_start + nth, ssb->subcarrier_start + k, &value, 0, 1);
        }
    }
}

/* TS 38.212 7.3, a bit to a byte. */
static void encode_dci(const struct bb_pdcch *pdcch, uint8_t *coded)
{
    uint8_t bits[BB_DCI_MOST_BITS + 2 * BB_DCI_CRC_BITS] = {0}, *own = bits + BB_DCI_CRC_BITS;
    int count = bb_max(pdcch->bits.count, BB_DCI_LEAST_BITS);
    memset(bits, 1, BB_DCI_CRC_BITS);
    for (int i = 0; i < pdcch->bits.count; i++)
        own[i] = bb_bit_at(pdcch->bits.words, i);
    bb_crc24c_append(bits, BB_DCI_CRC_BITS + count);
    for (int i = 0; i < 16; i++)
        own[count + BB_DCI_CRC_BITS - 1 - i] ^= pdcch->rnti >> i & 1;
    bb_polar_encode(own, count + BB_DCI_CRC_BITS, coded, pdcch->level * BB_CCE_BITS);
}

static void compare_pdcch(struct comparison *c, const struct bb_pdcch *pdcch)
{
    uint8_t coded[BB_MOST_CCES * BB_CCE_BITS], *next = coded;
    encode_dci(pdcch, coded);
    struct bb_cce_map map = bb_cce_map_of(&pdcch->coreset);
    struct bb_prb_bits own = bb_cce_prbs(&map, pdcch->cce, pdcch->level), with_pilots = own;
    if (pdcch->coreset.granularity == BB_ALL_CONTIGUOUS)
        with_pilots = bb_coreset_prbs(&map, bb_cce_runs(&map, pdcch->cce, pdcch->level));
    struct bb_gold scrambling = gold_at(bb_pdcch_c_init(pdcch), 0);
    int slot = bb_cell_slot_in_frame(c->slot->cell, c->slot->number);
    BB_EACH_BIT (symbol, bb_coreset_symbols(&map)) {
        struct bb_gold pilots =
            gold_at(bb_coreset_c_init(&pdcch->coreset, slot, symbol), pdcch->coreset.from_mib ? 0 : 6 * map.prb_start);
        for (int k = map.prb_start * BB_SUBCARRIERS; k < (map.prb_start + map.prbs) * BB_SUBCARRIERS; k++) {
            bool is_pilot = k % 4 == 1;
            uint64_t bits = is_pilot ? bb_gold_next(&pilots, 2) : 0;
            if (!bb_bit_at(is_pilot ? with_pilots.words : own.words, k / BB_SUBCARRIERS))
                continue;
            if (!is_pilot) {
                bits = bb_gold_next(&scrambling, 2) ^ (unsigned)(next[0] | next[1] << 1);
                next += 2;
            }
            struct bb_complex value = qpsk(bits);
            compare(c, symbol, k, &value, 0, 1);
        }
    }
}

static void compare_csi_rs(struct comparison *c, const struct bb_csi_rs *csi_rs)
{
    struct bb_csi_rs_pattern pattern = bb_csi_rs_pattern_of(csi_rs);
    int slot = bb_cell_slot_in_frame(c->slot->cell, c->slot->number), ports = bb_csi_rs_group_ports(&pattern);
    for (int nth = 0; nth < bb_popcount(pattern.symbols); nth++)
        for (int prb = csi_rs->prb_start; prb < csi_rs->prb_start + csi_rs->prbs; prb++) {
            struct bb_gold gold = gold_at(bb_csi_rs_c_init(csi_rs->scrambling_id, slot, pattern.order[nth]),
                                          bb_csi_rs_first_bit(&pattern, prb));
            uint64_t bits = bb_gold_next(&gold, 6);
            BB_EACH_BIT (k, bb_csi_rs_has_prb(&pattern, prb) ? pattern.subcarriers : 0) {
                struct bb_complex values[BB_CSI_RS_MOST_PORTS];
                int m = csi_rs->row == 1 ? k / 4 : csi_rs->row == 2 ? 0 : k % 2;
                for (int s = 0; s < ports; s++)
                    values[s] = bb_cscale(qpsk(bits >> 2 * m), bb_csi_rs_is_negated(s, nth, k) ? -1.0f : 1.0f);
                compare(c, pattern.order[nth], prb * BB_SUBCARRIERS + k, values, bb_csi_rs_first_port(&pattern, nth, k),
                        ports);
            }
        }
}

static struct comparison start(const struct bb_ue_control_slot *slot, const struct bb_pdu *pdu,
                               const struct bb_precoding *precoding, double power_db)
{
    struct comparison c = {slot, precoding, bb_pdu_extent(pdu).prb_start, .amplitude = powf(10, (float)power_db / 20)};
    bb_ru_own_beams(slot->cell, slot->beams, &precoding->beams, c.beams);
    return c;
}

float bb_ue_control_evm(const struct bb_ue_control_slot *slot, const struct bb_pdu *pdu)
{
    struct comparison c = {0};
    if (pdu->channel == BB_SSB) {
        c = start(slot, pdu, &pdu->ssb.precoding, pdu->ssb.power_db);
        compare_ssb(&c, &pdu->ssb);
    } else if (pdu->channel == BB_PDCCH) {
        c = start(slot, pdu, &pdu->pdcch.precoding, pdu->pdcch.power_db);
        compare_pdcch(&c, &pdu->pdcch);
    } else if (pdu->channel == BB_CSI_RS && !pdu->csi_rs.zero_power) {
        c = start(slot, pdu, &pdu->csi_rs.precoding, pdu->csi_rs.power_db);
        compare_csi_rs(&c, &pdu->csi_rs);
    }
    return c.error == 0 ? 0 : (float)sqrt(c.error / c.power);
}

bool bb_ue_control_verify(const struct bb_ue_control_slot *slot, const struct bb_pdu *pdu)
{
    return bb_ue_control_evm(slot, pdu) < (pdu->channel == BB_SSB && pdu->ssb.double_spacing ? 0.25f : 0.1f);
}

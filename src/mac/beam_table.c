#include "mac/beam_table.h"

#include "phy/beams/beams.h"

static int most_beams(const struct bb_cell *cell)
{
    return bb_min(BB_MOST_MAC_BEAMS, BB_MOST_MAC_BEAM_WEIGHTS / cell->array);
}

static const struct bb_complex *weights_of(const struct bb_mac_setup *setup, const struct bb_cell *cell, int index)
{
    return setup->beam_weights + (size_t)index * (size_t)cell->array;
}

struct bb_complex *bb_setup_add_beam(struct bb_mac_setup *setup, const struct bb_cell *cell, int id)
{
    if (setup->beam_count == most_beams(cell))
        return NULL;
    setup->beam_ids[setup->beam_count] = (uint16_t)id;
    return setup->beam_weights + (size_t)setup->beam_count++ * (size_t)cell->array;
}

static bool take_beam(struct bb_mac_setup *setup, const struct bb_cell *cell, struct bb_codec *codec, int antennas,
                      struct bb_error *error)
{
    struct bb_grant_fault fault;
    int id = bb_codec_value(codec, 0, 2) & BB_MAX_BEAM_ID;
    if (id && !bb_beam_id_check(cell, id, "beamIdx", &fault))
        return bb_invalid(error, "TLV 0x%04X: beamIdx %s; see fronthaul.beamforming.dynamic_ids", BB_BEAM_TABLE_TAG,
                          fault.reason);
    struct bb_complex *weights = bb_setup_add_beam(setup, cell, id);
    for (int i = 0; weights && i < cell->array; i++)
        weights[i] = i < antennas ? bb_fapi_weight(codec, (struct bb_complex){0, 0}) : (struct bb_complex){0, 0};
    return weights || bb_invalid(error, "TLV 0x%04X: beam %d passes the limit of %d beams of %d antennas",
                                 BB_BEAM_TABLE_TAG, id, most_beams(cell), cell->array);
}

bool bb_beam_table_take(struct bb_setup_reader *reader, const struct bb_fapi_tlv *tlv, struct bb_error *error)
{
    const struct bb_cell *cell = &reader->config->cell;
    struct bb_codec codec = bb_fapi_tlv_reader(tlv);
    if (!cell->array)
        return true;
    if (!reader->has_beams)
        reader->setup->beam_count = 0;
    reader->has_beams = true;
    int left = bb_codec_value(&codec, 0, 2), antennas = bb_codec_value(&codec, 0, 2);
    if (left && !codec.overrun && (antennas < 1 || antennas > cell->array))
        return bb_invalid(error, "TLV 0x%04X: numTXRUs is %d, but by antennas it is 1 to %d", BB_BEAM_TABLE_TAG,
                          antennas, cell->array);
    for (; left > 0 && !codec.overrun; left--)
        if (!take_beam(reader->setup, cell, &codec, antennas, error))
            return false;
    return !codec.overrun || bb_invalid(error, "TLV 0x%04X ends inside a beam", BB_BEAM_TABLE_TAG);
}

bool bb_beam_table_finish(const struct bb_setup_reader *reader, struct bb_error *error)
{
    struct bb_mac_setup *setup = reader->setup;
    struct bb_grant_fault ignored;
    uint32_t taken[(BB_MAX_BEAM_ID + 1) / 32] = {0};
    for (int i = 0; i < setup->beam_count; i++) {
        if (bb_bit_at(taken, setup->beam_ids[i]))
            return bb_invalid(error, "TLV 0x%04X has two beams with beamIdx %d", BB_BEAM_TABLE_TAG, setup->beam_ids[i]);
        bb_bit_set(taken, setup->beam_ids[i]);
    }
    int id = bb_bit_at(taken, 0) ? BB_MAX_BEAM_ID : 0;
    while (id && (bb_bit_at(taken, id) || !bb_beam_id_check(&reader->config->cell, id, "beamIdx", &ignored)))
        id--;
    setup->beam_0_id = id;
    return id || !bb_bit_at(taken, 0) ||
           bb_invalid(error, "TLV 0x%04X has a beam 0, for which no static id is left", BB_BEAM_TABLE_TAG);
}

/* Each in a TLV of its own, since one holds only 64 KB. */
int bb_put_beam_table(struct bb_codec *out, const struct bb_cell *cell, const struct bb_mac_setup *setup)
{
    enum { HEAD_BYTES = 6, WEIGHT_BYTES = 4 };
    for (int index = 0; index < setup->beam_count; index++) {
        int length = HEAD_BYTES + WEIGHT_BYTES * cell->array;
        const int head[] = {BB_BEAM_TABLE_TAG, length, 1, cell->array, setup->beam_ids[index]};
        for (int i = 0; i < BB_COUNT(head); i++)
            bb_codec_value(out, head[i], 2);
        for (int i = 0; i < cell->array; i++)
            bb_fapi_weight(out, weights_of(setup, cell, index)[i]);
        bb_fapi_pad(out, (size_t)length);
    }
    return setup->beam_count;
}

void bb_beam_table_store(const struct bb_mac_setup *setup, const struct bb_cell *cell, struct bb_beam_store *store)
{
    bb_beam_store_begin_writing(store);
    for (int i = 0; i < setup->beam_count; i++)
        bb_beam_store_add(store, setup->beam_ids[i] ? setup->beam_ids[i] : setup->beam_0_id,
                          weights_of(setup, cell, i));
    bb_beam_store_end(store);
}

void bb_setup_resolve_beams(const struct bb_mac_setup *setup, const struct bb_cell *cell, struct bb_pdu *pdu)
{
    struct bb_beam_ids *beams = (struct bb_beam_ids *)bb_pdu_beams(pdu); /* the PDU's own, if there are any */
    bool names_any = setup->beam_0_id;
    for (int i = 0; i < beams->count; i++) {
        names_any |= beams->ids[i] != 0;
        if (!beams->ids[i])
            beams->ids[i] = setup->beam_0_id ? (uint16_t)setup->beam_0_id : cell->default_beams[i];
    }
    if (beams->count && !names_any)
        *beams = (struct bb_beam_ids){0};
}

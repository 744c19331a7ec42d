#include "mac/control_pdus.h"

#include <stdio.h>

#include "mac/beam_table.h"
#include "mac/csi_rs_pdu.h"
#include "mac/pdcch_pdu.h"
#include "mac/prach_pdu.h"
#include "mac/pucch_pdu.h"
#include "mac/ssb_pdu.h"

static void refuse(const struct bb_control_reader *reader, const char *name, int which,
                   const struct bb_pdu_fault *fault)
{
    char what[48];
    snprintf(what, sizeof what, "%s %d", name, which);
    if (reader->refuse)
        reader->refuse(reader->context, what, fault);
}

static bool add_in(const struct bb_control_reader *reader, int64_t number, struct bb_pdu *pdu,
                   struct bb_pdu_fault *fault)
{
    bb_setup_resolve_beams(reader->setup, reader->cell, pdu);
    return reader->add(reader->context, number, pdu, &fault->fault);
}

static bool add(const struct bb_control_reader *reader, struct bb_pdu *pdu, struct bb_pdu_fault *fault)
{
    return add_in(reader, reader->number, pdu, fault);
}

/* If one occasion is refused, those before it hold. */
static void read_prach(const struct bb_control_reader *reader, struct bb_codec *codec)
{
    struct bb_fapi_prach given = {0};
    struct bb_prach occasions[BB_MOST_TD_OCCASIONS];
    struct bb_pdu_fault fault;
    int64_t number = reader->number;
    bb_fapi_prach(codec, &given);
    if (codec->overrun)
        return;
    bool added = bb_prach_from_pdu(reader->cell, reader->setup, &given, &number, occasions, &fault);
    for (int i = 0; added && i < given.occasions; i++)
        added = add_in(reader, number, &(struct bb_pdu){BB_PRACH, .prach = occasions[i]}, &fault);
    if (!added)
        refuse(reader, "PRACH with numRa", given.frequency_index, &fault);
}

static void read_pucch(const struct bb_control_reader *reader, struct bb_codec *codec)
{
    struct bb_fapi_pucch given = {0};
    struct bb_pdu_fault fault;
    bb_fapi_pucch(codec, &given);
    struct bb_pdu pdu = {BB_PUCCH, .handle = (uint32_t)given.handle};
    if (!codec->overrun && !(bb_pucch_from_pdu(reader->cell, &given, &pdu.pucch, &fault) && add(reader, &pdu, &fault)))
        refuse(reader, "PUCCH of RNTI", given.rnti, &fault);
}

static void read_ssb(const struct bb_control_reader *reader, struct bb_codec *codec)
{
    struct bb_fapi_ssb given = {0};
    struct bb_pdu pdu = {.channel = BB_SSB};
    struct bb_pdu_fault fault;
    bb_fapi_ssb(codec, &given);
    if (!codec->overrun && !(bb_ssb_from_pdu(reader->cell, reader->setup, reader->number, &given, &pdu.ssb, &fault) &&
                             add(reader, &pdu, &fault)))
        refuse(reader, "SSB", given.index, &fault);
}

static void read_pdcch(const struct bb_control_reader *reader, struct bb_codec *codec)
{
    struct bb_fapi_coreset coreset = {0};
    struct bb_pdu_fault fault;
    bb_fapi_coreset(codec, &coreset);
    for (int i = 0; i < coreset.dcis && !codec->overrun; i++) {
        struct bb_fapi_dci dci = {0};
        struct bb_pdu pdu = {.channel = BB_PDCCH};
        bb_fapi_dci(codec, &dci);
        if (!codec->overrun &&
            !(bb_pdcch_from_pdu(reader->cell, &coreset, &dci, &pdu.pdcch, &fault) && add(reader, &pdu, &fault)))
            refuse(reader, "DCI of RNTI", dci.rnti, &fault);
    }
}

static void read_csi_rs(const struct bb_control_reader *reader, struct bb_codec *codec)
{
    struct bb_fapi_csi_rs given = {0};
    struct bb_pdu pdu = {.channel = BB_CSI_RS};
    struct bb_pdu_fault fault;
    bb_fapi_csi_rs(codec, &given);
    if (!codec->overrun &&
        !(bb_csi_rs_from_pdu(reader->cell, &given, &pdu.csi_rs, &fault) && add(reader, &pdu, &fault)))
        refuse(reader, "CSI-RS in symbol", given.symbol, &fault);
}

static void (*const READERS[BB_DIRECTIONS][4])(const struct bb_control_reader *, struct bb_codec *) = {
    [BB_UPLINK] = {[BB_FAPI_PRACH] = read_prach, [BB_FAPI_PUCCH] = read_pucch},
    [BB_DOWNLINK] = {[BB_FAPI_PDCCH] = read_pdcch, [BB_FAPI_CSI_RS] = read_csi_rs, [BB_FAPI_SSB] = read_ssb},
};

bool bb_is_control_pdu(enum bb_direction direction, int type)
{
    return type < BB_COUNT(READERS[0]) && READERS[direction][type];
}

bool bb_read_control_pdu(const struct bb_control_reader *reader, int type, struct bb_codec *codec)
{
    READERS[reader->cell->direction][type](reader, codec);
    return !codec->overrun;
}

static void put_fields(struct bb_codec *codec, const struct bb_cell *cell, const struct bb_pdu *pdu)
{
    if (pdu->channel == BB_PRACH) {
        struct bb_fapi_prach fields = bb_pdu_from_prach(cell, &pdu->prach);
        bb_fapi_prach(codec, &fields);
    } else if (pdu->channel == BB_PUCCH) {
        struct bb_fapi_pucch fields = bb_pdu_from_pucch(cell, &pdu->pucch, pdu->handle);
        bb_fapi_pucch(codec, &fields);
    } else if (pdu->channel == BB_SSB) {
        struct bb_fapi_ssb fields = bb_pdu_from_ssb(cell, &pdu->ssb);
        bb_fapi_ssb(codec, &fields);
    } else if (pdu->channel == BB_CSI_RS) {
        struct bb_fapi_csi_rs fields = bb_pdu_from_csi_rs(cell, &pdu->csi_rs);
        bb_fapi_csi_rs(codec, &fields);
    } else {
        struct bb_fapi_coreset coreset = bb_pdu_from_coreset(cell, &pdu->pdcch.coreset);
        struct bb_fapi_dci dci = bb_pdu_from_pdcch(cell, &pdu->pdcch);
        bb_fapi_coreset(codec, &coreset);
        bb_fapi_dci(codec, &dci);
    }
}

void bb_put_control_pdu(struct bb_codec *codec, const struct bb_cell *cell, const struct bb_pdu *pdu)
{
    static const int types[BB_CHANNELS] = {[BB_PRACH] = BB_FAPI_PRACH,
                                           [BB_PUCCH] = BB_FAPI_PUCCH,
                                           [BB_SSB] = BB_FAPI_SSB,
                                           [BB_PDCCH] = BB_FAPI_PDCCH,
                                           [BB_CSI_RS] = BB_FAPI_CSI_RS};
    size_t begun = bb_fapi_begin_pdu(codec, types[pdu->channel]);
    put_fields(codec, cell, pdu);
    bb_fapi_end_pdu(codec, begun);
}

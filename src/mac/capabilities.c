/* PARAM.response. */
#include "mac/param_config.h"

#include "mac/translate.h"

/* Most are bitmaps of what is supported, or flags. */
struct capability {
    int tag, value;
};

static int put_all(struct bb_codec *out, const struct capability *tlvs, int count, int length)
{
    for (int i = 0; i < count; i++)
        bb_fapi_put_tlv(out, tlvs[i].tag, tlvs[i].value, length);
    return count;
}

static int put_cell(struct bb_codec *out, const struct bb_cell *cell, bool configured)
{
    const struct capability wide[] = {
        {0x0001, 1},          /* releaseCapability: 15 */
        {0x0002, configured}, /* phyState */
    };
    const struct capability tlvs[] = {
        {0x0003, 1},                        /* skipBlankDlConfig */
        {0x0004, 1},                        /* skipBlankUlConfig */
        {0x0006, 1},                        /* cyclicPrefix: normal */
        {0x0007, 1 << bb_numerology(cell)}, /* supportedSubcarrierSpacingsDl */
        {0x0009, 1 << bb_numerology(cell)}, /* supportedSubcarrierSpacingsUl */
    };
    int count = put_all(out, wide, BB_COUNT(wide), 2);
    return count + put_all(out, tlvs, BB_COUNT(tlvs), 1);
}

static int put_control(struct bb_codec *out, bool has_downlink)
{
    const struct capability tlvs[] = {
        {0x000B, 3},                                /* cceMappingType: interleaved or not */
        {0x000C, 1},                                /* coresetOutsideFirst3OfdmSymsOfSlot */
        {0x000D, 1},                                /* precoderGranularityCoreset */
        {0x000E, 0},                                /* pdcchMuMimo */
        {0x000F, 1},                                /* pdcchPrecoderCycling */
        {0x0010, has_downlink ? BB_MAX_PDCCHS : 0}, /* maxPdcchsPerSlot */
        {0x0011, 0x1F},                             /* pucchFormats: 0 to 4 */
        {0x0012, BB_MAX_PUCCHS},                    /* maxPucchsPerSlot */
    };
    return put_all(out, tlvs, BB_COUNT(tlvs), 1);
}

static int put_pdsch(struct bb_codec *out, int layers)
{
    const struct capability tlvs[] = {
        {0x0013, 3},                                  /* pdschMappingType: A and B */
        {0x0014, 3},                                  /* pdschAllocationTypes: 0 and 1 */
        {0x0015, 3},                                  /* pdschVrbToPrbMapping: interleaved or not */
        {0x0016, 0},                                  /* pdschCbg */
        {0x0017, 3},                                  /* pdschDmrsConfigTypes: 1 and 2 */
        {0x0018, 1},                                  /* pdschDmrsMaxLength: 2 */
        {0x0019, 0xF},                                /* pdschDmrsAdditionalPos: 0 to 3 */
        {0x001A, layers ? BB_MAX_SCHEDULED : 0},      /* maxPdschsTBsPerSlot */
        {0x001B, bb_min(layers, BB_MAX_USER_LAYERS)}, /* maxNumberMimoLayersPdsch */
        {0x001C, 3},                                  /* supportedMaxModulationOrderDl: 256QAM */
        {0x001D, layers},                             /* maxMuMimoUsersDl */
        {0x001E, 1},                                  /* pdschDataInDmrsSymbols */
        {0x001F, 0},                                  /* premptionSupport */
        {0x0020, 1},                                  /* pdschNonSlotSupport */
    };
    return put_all(out, tlvs, BB_COUNT(tlvs), 1);
}

static int put_pusch(struct bb_codec *out, int layers)
{
    const struct capability tlvs[] = {
        {0x0021, 1},                                  /* uciMuxUlschInPusch */
        {0x0022, 1},                                  /* uciOnlyPusch */
        {0x0023, 1},                                  /* puschFrequencyHopping */
        {0x0024, 3},                                  /* puschDmrsConfigTypes */
        {0x0025, 1},                                  /* puschDmrsMaxLen: 2 */
        {0x0026, 0xF},                                /* puschDmrsAdditionalPos */
        {0x0027, 0},                                  /* puschCbg */
        {0x0028, 3},                                  /* puschMappingType */
        {0x0029, 3},                                  /* puschAllocationTypes */
        {0x002A, 1},                                  /* puschVrbToPrbMapping: not interleaved */
        {0x002B, 1},                                  /* puschMaxPtrsPorts */
        {0x002C, BB_MAX_SCHEDULED},                   /* maxPuschsTBsPerSlot */
        {0x002D, bb_min(layers, BB_MAX_USER_LAYERS)}, /* maxNumberMimoLayersNonCbPusch */
        {0x002E, 3},                                  /* supportedModulationOrderUl: 256QAM */
        {0x002F, layers},                             /* maxMuMimoUsersUl */
        {0x0030, 1},                                  /* dftsOfdmSupport */
        {0x0031, 0},                                  /* puschAggregationFactor: 1 */
    };
    return put_all(out, tlvs, BB_COUNT(tlvs), 1);
}

static int put_prach(struct bb_codec *out, const struct bb_cell *cell)
{
    bool served = bb_cell_takes_prach(cell), has_long = served && cell->scs_khz <= 60;
    bb_fapi_put_tlv(out, 0x0033, served ? 0x1FF : 0, 2); /* prachShortFormats: A1 to C2 */
    const struct capability tlvs[] = {
        {0x0032, has_long ? 0xF : 0}, /* prachLongFormats: 0 to 3 */
        {0x0034, has_long},           /* prachRestrictedSets */
        {0x0035, served ? 3 : 0},     /* maxPrachFdOccasionsInASlot: 8 */
        {0x0036, 2},                  /* rssiMeasurementSupport: dBFS */
    };
    return 1 + put_all(out, tlvs, BB_COUNT(tlvs), 1);
}

void bb_put_param_response(struct bb_codec *out, const struct bb_cell_config *config, bool configured)
{
    bb_codec_value(out, BB_FAPI_OK, 1);
    size_t begun = out->at;
    bb_codec_blank(out, 1);
    int count = put_cell(out, &config->cell, configured);
    count += put_control(out, config->downlink.max_layers > 0);
    count += put_pdsch(out, config->downlink.max_layers);
    count += put_pusch(out, config->cell.max_layers);
    count += put_prach(out, &config->cell);
    bb_codec_patch(out, begun, (size_t)count, 1);
}

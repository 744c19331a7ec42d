#include "mac/param_config.h"

#include "mac/carrier_tlvs.h"
#include "mac/translate.h"

enum { NUMEROLOGIES = 5, MOST_LISTED = 255, MOST_ECHOED_BYTES = 64 };
enum { DL_GRID_SIZE = 0x1004, UL_GRID_SIZE = 0x1009 };

/* A TLV that must go with the cell's value. */
struct setting {
    int tag;
    const char *name, *key; /* in FAPI, and in the configuration */
    int value, length;
    enum { EXACT, BY_NUMEROLOGY, UP_TO } form; /* the second is a list, with a value for each */
};

enum { SETTINGS = 9 };

/* A MAC counts its ports as antennas, and the cell may have more. */
static void list_settings(const struct bb_cell_config *config, struct setting settings[SETTINGS])
{
    const struct bb_cell *cell = &config->cell;
    const struct setting all[SETTINGS] = {
        {0x1003, "dlk0", "the carrier's centre", 0, 2, BY_NUMEROLOGY},
        {DL_GRID_SIZE, "dlGridSize", "prbs", cell->prbs, 2, BY_NUMEROLOGY},
        {0x1005, "numTxAnt", config->downlink.antennas && !cell->array ? "downlink.antennas" : "antennas",
         cell->array ? cell->array : bb_cell_config_antennas(config, BB_DOWNLINK), 2, UP_TO},
        {0x1008, "ulk0", "the carrier's centre", 0, 2, BY_NUMEROLOGY},
        {UL_GRID_SIZE, "ulGridSize", "prbs", cell->prbs, 2, BY_NUMEROLOGY},
        {0x100A, "numRxAnt", "antennas", bb_cell_array(cell), 2, UP_TO},
        {0x100B, "FrequencyShift7p5KHz", "the carrier's centre", 0, 1, EXACT},
        {0x100C, "phyCellId", "pci", cell->pci, 2, EXACT},
        {0x1010, "ScsCommon", "scs_khz", bb_numerology(cell), 1, EXACT},
    };
    memcpy(settings, all, sizeof all);
}

void bb_put_config_request(struct bb_codec *out, const struct bb_cell_config *config, const struct bb_mac_setup *setup)
{
    const struct bb_cell *cell = &config->cell;
    struct setting settings[SETTINGS];
    list_settings(config, settings);
    size_t begun = out->at, count = 0;
    bb_codec_blank(out, 1);
    for (const struct setting *setting = settings; setting < settings + SETTINGS; setting++) {
        uint8_t value[2 * NUMEROLOGIES] = {0};
        size_t at = setting->form == BY_NUMEROLOGY ? 2 * (size_t)bb_numerology(cell) : 0;
        bb_codec_value(&(struct bb_codec){value, at, sizeof value, .writing = true}, setting->value,
                       (size_t)setting->length);
        bb_fapi_tlv(out, &(struct bb_fapi_tlv){setting->tag,
                                               setting->form == BY_NUMEROLOGY ? (int)sizeof value : setting->length,
                                               .value = value});
        count++;
    }
    count += (size_t)bb_put_carrier(out, config);
    bb_codec_patch(out, begun, count + (size_t)bb_put_setup(out, config, setup), 1);
}

/* -1 if it has no such value. */
static int value_of(const struct bb_fapi_tlv *tlv, const struct bb_cell *cell, bool by_numerology)
{
    if (!by_numerology)
        return bb_fapi_tlv_number(tlv);
    struct bb_codec codec = bb_fapi_tlv_reader(tlv);
    bb_codec_blank(&codec, 2 * (size_t)bb_numerology(cell));
    int value = bb_codec_value(&codec, 0, 2);
    return codec.overrun ? -1 : value;
}

/* A MAC at another spacing has no grid at the cell's, and that is not for `prbs` to answer for. */
static bool check_spacing(const struct bb_cell *cell, const struct bb_fapi_tlv *tlv, struct bb_error *error)
{
    if ((tlv->tag != DL_GRID_SIZE && tlv->tag != UL_GRID_SIZE) || value_of(tlv, cell, true))
        return true;
    struct bb_codec codec = bb_fapi_tlv_reader(tlv);
    for (int numerology = 0; numerology < NUMEROLOGIES; numerology++) {
        int prbs = bb_codec_value(&codec, 0, 2);
        if (prbs)
            return bb_invalid(error, "TLV 0x%04X gives %d PRBs at %d kHz, but by prbs and scs_khz it is %d at %d kHz",
                              tlv->tag, prbs, 15 << numerology, cell->prbs, cell->scs_khz);
    }
    return true;
}

static bool check_tlv(const struct bb_cell *cell, const struct setting *settings, const struct bb_fapi_tlv *tlv,
                      struct bb_error *error)
{
    for (const struct setting *setting = settings; setting < settings + SETTINGS; setting++) {
        int value = setting->tag == tlv->tag ? value_of(tlv, cell, setting->form == BY_NUMEROLOGY) : setting->value;
        if (value != setting->value && !(setting->form == UP_TO && value >= 1 && value < setting->value))
            return bb_invalid(error, "TLV 0x%04X (%s) is %d, but by %s it is %s%d", tlv->tag, setting->name, value,
                              setting->key, setting->form == UP_TO && setting->value > 1 ? "1 to " : "",
                              setting->value);
    }
    return true;
}

bool bb_answer_config(struct bb_codec *in, struct bb_codec *out, const struct bb_cell_config *config,
                      struct bb_mac_setup *setup, struct bb_error *error)
{
    const struct bb_cell *cell = &config->cell;
    struct setting settings[SETTINGS];
    list_settings(config, settings);
    struct bb_setup_reader reader = {setup, .config = config};
    struct bb_carrier_reader carrier = {&setup->carrier, .config = config};
    size_t begun = out->at;
    int listed = 0;
    bb_codec_blank(out, 5);
    bb_codec_blank(in, 1); /* the number of TLVs, which a TDD table overflows */
    while (in->at < in->end && !in->overrun) {
        struct bb_fapi_tlv tlv = {0};
        struct bb_error later, *first = listed ? &later : error;
        bb_fapi_tlv(in, &tlv);
        if (in->overrun ||
            (check_spacing(cell, &tlv, first) && check_tlv(cell, settings, &tlv, first) &&
             bb_carrier_take(&carrier, &tlv, first) && bb_setup_take(&reader, &tlv, first)) ||
            listed == MOST_LISTED)
            continue;
        tlv.length = bb_min(tlv.length, MOST_ECHOED_BYTES);
        bb_fapi_tlv(out, &tlv);
        listed++;
    }
    bool accepted = !listed && (!in->overrun || bb_invalid(error, "it ends inside a TLV")) &&
                    bb_carrier_finish(&carrier, error) && bb_setup_finish(&reader, error);
    bb_codec_patch(out, begun, accepted ? BB_FAPI_OK : BB_FAPI_INVALID_CONFIG, 1);
    bb_codec_patch(out, begun + 1, (size_t)listed, 1);
    return accepted;
}

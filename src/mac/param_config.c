#include "mac/param_config.h"

#include "mac/translate.h"

enum { TDD_PERIOD = 0x1026, SLOT_CONFIG = 0x1027, NUMEROLOGIES = 5, MOST_LISTED = 255, MOST_ECHOED_BYTES = 64 };

/* A TLV that must have the cell's value. */
struct setting {
    int tag;
    const char *name, *key; /* in FAPI, and in the configuration */
    int value;              /* negative if the configuration does not say */
    int length;
    bool by_numerology; /* it is a list, with a value for each */
};

enum { SETTINGS = 12 };

static int point_a_khz(const struct bb_cell *cell)
{
    return cell->carrier_hz ? (int)((cell->carrier_hz + 500) / 1000) - cell->prbs * BB_SUBCARRIERS / 2 * cell->scs_khz
                            : -1;
}

static void list_settings(const struct bb_cell_config *config, struct setting settings[SETTINGS])
{
    const struct bb_cell *cell = &config->cell, downlink = bb_downlink_cell(config);
    bool tdd = cell->tdd_pattern[0] != 0;
    const struct setting all[SETTINGS] = {
        {0x1002, "dlFrequency", tdd ? "carrier_hz" : "downlink.carrier_hz", point_a_khz(&downlink), 4, false},
        {0x1003, "dlk0", "the carrier's centre", 0, 2, true},
        {0x1004, "dlGridSize", "prbs", cell->prbs, 2, true},
        {0x1005, "numTxAnt", "downlink.antennas", downlink.antennas, 2, false},
        {0x1007, "uplinkFrequency", "carrier_hz", point_a_khz(cell), 4, false},
        {0x1008, "ulk0", "the carrier's centre", 0, 2, true},
        {0x1009, "ulGridSize", "prbs", cell->prbs, 2, true},
        {0x100A, "numRxAnt", "antennas", cell->antennas, 2, false},
        {0x100B, "FrequencyShift7p5KHz", "the carrier's centre", 0, 1, false},
        {0x100C, "phyCellId", "pci", cell->pci, 2, false},
        {0x100D, "FrameDuplexType", "tdd_pattern", tdd, 1, false},
        {0x1010, "ScsCommon", "scs_khz", bb_numerology(cell), 1, false},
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
        size_t at = setting->by_numerology ? 2 * (size_t)bb_numerology(cell) : 0;
        if (setting->value < 0)
            continue;
        bb_codec_value(&(struct bb_codec){value, at, sizeof value, .writing = true}, setting->value,
                       (size_t)setting->length);
        bb_fapi_tlv(out,
                    &(struct bb_fapi_tlv){setting->tag, setting->by_numerology ? (int)sizeof value : setting->length,
                                          .value = value});
        count++;
    }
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

static bool check_period(const struct bb_cell *cell, int index, struct bb_error *error)
{
    static const int periods_us[] = {500, 625, 1000, 1250, 2000, 2500, 5000, 10000};
    int pattern_us = (int)(strlen(cell->tdd_pattern) * 15000 / (size_t)cell->scs_khz);
    /* A pattern that is longer than the period may repeat within itself, which SlotConfig then shows. */
    return (index >= 0 && index < BB_COUNT(periods_us) &&
            (periods_us[index] % pattern_us == 0 || pattern_us % periods_us[index] == 0)) ||
           bb_invalid(error, "TLV 0x%04X (TddPeriod) is %d, but tdd_pattern %.64s lasts %d us", TDD_PERIOD, index,
                      cell->tdd_pattern, pattern_us);
}

/* The symbols run on from one TLV to the next. */
static bool check_symbols(const struct bb_cell *cell, const struct bb_fapi_tlv *tlv, int *next, struct bb_error *error)
{
    static const char *const kinds[] = {"downlink", "uplink", "guard"};
    int first = *next;
    *next += tlv->length;
    for (int i = 0; i < tlv->length; i++) {
        int slot = (first + i) / BB_SYMBOLS, symbol = (first + i) % BB_SYMBOLS;
        int kind = bb_cell_downlink_symbols(cell, slot) >> symbol & 1 ? 0
                   : bb_cell_uplink_symbols(cell, slot) >> symbol & 1 ? 1
                                                                      : 2;
        if (tlv->value[i] != kind)
            return bb_invalid(error,
                              "TLV 0x%04X (SlotConfig) is %d for symbol %d of slot %d, but tdd_pattern and "
                              "special_slot make it %d (%s)",
                              SLOT_CONFIG, tlv->value[i], symbol, slot, kind, kinds[kind]);
    }
    return true;
}

static bool check_tlv(const struct bb_cell *cell, const struct setting *settings, const struct bb_fapi_tlv *tlv,
                      int *symbol, struct bb_error *error)
{
    if (tlv->tag == TDD_PERIOD && cell->tdd_pattern[0])
        return check_period(cell, value_of(tlv, cell, false), error);
    if (tlv->tag == SLOT_CONFIG && cell->tdd_pattern[0])
        return check_symbols(cell, tlv, symbol, error);
    for (const struct setting *setting = settings; setting < settings + SETTINGS; setting++) {
        int value = setting->tag == tlv->tag ? value_of(tlv, cell, setting->by_numerology) : setting->value;
        if (setting->value >= 0 && value != setting->value)
            return bb_invalid(error, "TLV 0x%04X (%s) is %d, but by %s it is %d", tlv->tag, setting->name, value,
                              setting->key, setting->value);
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
    size_t begun = out->at;
    int listed = 0, symbol = 0;
    bb_codec_blank(out, 5);
    bb_codec_blank(in, 1); /* the number of TLVs, which a TDD table overflows */
    while (in->at < in->end && !in->overrun) {
        struct bb_fapi_tlv tlv = {0};
        struct bb_error later, *first = listed ? &later : error;
        bb_fapi_tlv(in, &tlv);
        if (in->overrun || (check_tlv(cell, settings, &tlv, &symbol, first) && bb_setup_take(&reader, &tlv, first)) ||
            listed == MOST_LISTED)
            continue;
        tlv.length = bb_min(tlv.length, MOST_ECHOED_BYTES);
        bb_fapi_tlv(out, &tlv);
        listed++;
    }
    bool accepted =
        !listed && (!in->overrun || bb_invalid(error, "it ends inside a TLV")) && bb_setup_finish(&reader, error);
    bb_codec_patch(out, begun, accepted ? BB_FAPI_OK : BB_FAPI_INVALID_CONFIG, 1);
    bb_codec_patch(out, begun + 1, (size_t)listed, 1);
    return accepted;
}

#include "mac/carrier_tlvs.h"

enum { DL_FREQUENCY = 0x1002, UL_FREQUENCY = 0x1007, DUPLEX = 0x100D, TDD_PERIOD = 0x1026, SLOT_CONFIG = 0x1027 };
enum { DOWNLINK, UPLINK, GUARD }; /* SlotConfig */
enum { MOST_KHZ = 99000000 };

/* From point A to the carrier's centre. */
static int half_width_khz(const struct bb_cell *cell)
{
    return cell->prbs * BB_SUBCARRIERS / 2 * cell->scs_khz;
}

/* Negative if the file does not say. */
static int point_a_khz(const struct bb_cell_config *config, enum bb_direction direction)
{
    int64_t hz = direction == BB_UPLINK ? config->cell.carrier_hz : bb_downlink_cell(config).carrier_hz;
    return hz ? (int)((hz + 500) / 1000) - half_width_khz(&config->cell) : -1;
}

int bb_put_carrier(struct bb_codec *out, const struct bb_cell_config *config)
{
    int count = 1;
    bb_fapi_put_tlv(out, DUPLEX, config->cell.tdd_pattern[0] != 0, 1);
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++)
        if (point_a_khz(config, direction) >= 0) {
            bb_fapi_put_tlv(out, direction == BB_UPLINK ? UL_FREQUENCY : DL_FREQUENCY, point_a_khz(config, direction),
                            4);
            count++;
        }
    return count;
}

static bool take_frequency(const struct bb_carrier_reader *reader, const struct bb_fapi_tlv *tlv,
                           struct bb_error *error)
{
    const struct bb_cell_config *config = reader->config;
    enum bb_direction direction = tlv->tag == UL_FREQUENCY ? BB_UPLINK : BB_DOWNLINK;
    const char *name = direction == BB_UPLINK ? "uplinkFrequency" : "dlFrequency";
    int khz = bb_fapi_tlv_number(tlv), stated_khz = point_a_khz(config, direction);
    long long half_khz = half_width_khz(&config->cell);
    if (stated_khz >= 0)
        return khz == stated_khz ||
               bb_invalid(
                   error, "TLV 0x%04X (%s) is %d, but by %s it is %d; the centres are %lld and %lld Hz", tlv->tag, name,
                   khz, direction == BB_DOWNLINK && config->downlink.carrier_hz ? "downlink.carrier_hz" : "carrier_hz",
                   stated_khz, 1000 * (khz + half_khz), 1000 * (stated_khz + half_khz));
    if (khz < 0 || khz > MOST_KHZ)
        return bb_invalid(error, "TLV 0x%04X (%s) is %d; use 0 to %d", tlv->tag, name, khz, MOST_KHZ);
    reader->carrier->hz[direction] = khz ? 1000 * (khz + half_khz) : 0;
    return true;
}

static bool take_duplex(struct bb_carrier_reader *reader, int value, struct bb_error *error)
{
    reader->says_fdd = value == 0;
    reader->says_tdd = value == 1;
    if (reader->config->cell.tdd_pattern[0] && !reader->says_tdd)
        return bb_invalid(error, "TLV 0x%04X (FrameDuplexType) is %d, but by tdd_pattern it is 1", DUPLEX, value);
    return reader->says_fdd || reader->says_tdd ||
           bb_invalid(error, "TLV 0x%04X (FrameDuplexType) is %d; use 0 or 1", DUPLEX, value);
}

static int slots_us(const struct bb_cell *cell, int slots)
{
    return slots * 15000 / cell->scs_khz;
}

static bool take_period(struct bb_carrier_reader *reader, int index, struct bb_error *error)
{
    static const int periods_us[] = {500, 625, 1000, 1250, 2000, 2500, 5000, 10000};
    const struct bb_cell *cell = &reader->config->cell;
    int period_us = reader->period_us = index >= 0 && index < BB_COUNT(periods_us) ? periods_us[index] : 0;
    int pattern_us = slots_us(cell, (int)strlen(cell->tdd_pattern));
    /* A pattern that is longer than the period may repeat within itself, which SlotConfig then shows. */
    return !pattern_us || (period_us && (period_us % pattern_us == 0 || pattern_us % period_us == 0)) ||
           bb_invalid(error, "TLV 0x%04X (TddPeriod) is %d, but tdd_pattern %.64s lasts %d us", TDD_PERIOD, index,
                      cell->tdd_pattern, pattern_us);
}

static bool take_symbols(struct bb_carrier_reader *reader, const struct bb_fapi_tlv *tlv, struct bb_error *error)
{
    static const char *const kinds[] = {"downlink", "uplink", "guard"};
    const struct bb_cell *cell = &reader->config->cell;
    int first = reader->symbols;
    reader->symbols += tlv->length;
    for (int i = 0; i < tlv->length; i++) {
        int slot = (first + i) / BB_SYMBOLS, symbol = (first + i) % BB_SYMBOLS;
        int kind = bb_cell_downlink_symbols(cell, slot) >> symbol & 1 ? DOWNLINK
                   : bb_cell_uplink_symbols(cell, slot) >> symbol & 1 ? UPLINK
                                                                      : GUARD;
        if (cell->tdd_pattern[0] && tlv->value[i] != kind)
            return bb_invalid(error,
                              "TLV 0x%04X (SlotConfig) is %d for symbol %d of slot %d, but tdd_pattern and "
                              "special_slot make it %d (%s)",
                              SLOT_CONFIG, tlv->value[i], symbol, slot, kind, kinds[kind]);
        if (slot < BB_MAX_TDD_SLOTS)
            reader->table[slot][symbol] = tlv->value[i];
    }
    return true;
}

bool bb_carrier_take(struct bb_carrier_reader *reader, const struct bb_fapi_tlv *tlv, struct bb_error *error)
{
    switch (tlv->tag) {
    case DL_FREQUENCY:
    case UL_FREQUENCY:
        return take_frequency(reader, tlv, error);
    case DUPLEX:
        return take_duplex(reader, bb_fapi_tlv_number(tlv), error);
    case TDD_PERIOD:
        return take_period(reader, bb_fapi_tlv_number(tlv), error);
    case SLOT_CONFIG:
        return take_symbols(reader, tlv, error);
    default:
        return true;
    }
}

/* A cell has one kind of S slot, so that gets the most symbols that any of the table's has in each direction. */
static bool take_slot(struct bb_carrier *carrier, int slot, const uint8_t symbols[BB_SYMBOLS], struct bb_error *error)
{
    int down = 0, up = 0;
    while (down < BB_SYMBOLS && symbols[down] == DOWNLINK)
        down++;
    while (up < BB_SYMBOLS && symbols[BB_SYMBOLS - 1 - up] == UPLINK)
        up++;
    for (int symbol = down; symbol < BB_SYMBOLS - up; symbol++)
        if (symbols[symbol] != GUARD)
            return bb_invalid(error,
                              "TLV 0x%04X (SlotConfig) is %d for symbol %d of slot %d; a slot must have its downlink "
                              "(0) first, then its guard (2), and then its uplink (1)",
                              SLOT_CONFIG, symbols[symbol], symbol, slot);
    carrier->tdd_pattern[slot] = (char)(down == BB_SYMBOLS ? 'D' : up == BB_SYMBOLS ? 'U' : 'S');
    if (carrier->tdd_pattern[slot] == 'S') {
        carrier->special_downlink = bb_max(carrier->special_downlink, down);
        carrier->special_uplink = bb_max(carrier->special_uplink, up);
    }
    return true;
}

static void shorten_to_period(char *pattern)
{
    size_t length = strlen(pattern), period = 1;
    while (length % period || memcmp(pattern, pattern + period, length - period) != 0)
        period++;
    pattern[period] = '\0';
}

/* What the table has beyond TddPeriod does not count. */
static bool take_table(const struct bb_carrier_reader *reader, struct bb_error *error)
{
    const struct bb_cell *cell = &reader->config->cell;
    struct bb_carrier *carrier = reader->carrier;
    int slots = reader->period_us ? reader->period_us * cell->scs_khz / 15000
                                  : bb_clamp(bb_ceil_div(reader->symbols, BB_SYMBOLS), 1, BB_MAX_TDD_SLOTS);
    if (reader->period_us && slots_us(cell, slots) != reader->period_us)
        return bb_invalid(error, "TLV 0x%04X (TddPeriod) gives %d us, but by scs_khz a slot lasts %d us", TDD_PERIOD,
                          reader->period_us, slots_us(cell, 1));
    if (reader->symbols < slots * BB_SYMBOLS)
        return bb_invalid(error, "TLV 0x%04X (SlotConfig) gives %d symbols, but the TDD period has %d", SLOT_CONFIG,
                          reader->symbols, slots * BB_SYMBOLS);
    memset(carrier->tdd_pattern, 0, sizeof carrier->tdd_pattern);
    carrier->special_downlink = carrier->special_uplink = 0;
    for (int slot = 0; slot < slots; slot++)
        if (!take_slot(carrier, slot, reader->table[slot], error))
            return false;
    shorten_to_period(carrier->tdd_pattern);
    return true;
}

bool bb_carrier_finish(const struct bb_carrier_reader *reader, struct bb_error *error)
{
    struct bb_carrier *carrier = reader->carrier;
    bool lacks_table = reader->says_tdd && !carrier->tdd_pattern[0];
    if (reader->says_fdd)
        carrier->tdd_pattern[0] = '\0';
    else if (!reader->config->cell.tdd_pattern[0] && (reader->symbols || lacks_table) && !take_table(reader, error))
        return false;
    int64_t *hz = carrier->hz;
    if (carrier->tdd_pattern[0] && !hz[BB_UPLINK])
        hz[BB_UPLINK] = hz[BB_DOWNLINK];
    if (carrier->tdd_pattern[0] && hz[BB_DOWNLINK] && hz[BB_DOWNLINK] != hz[BB_UPLINK])
        return bb_invalid(error,
                          "a TDD cell has one carrier, but the downlink's centre is %lld Hz and the uplink's %lld Hz",
                          (long long)hz[BB_DOWNLINK], (long long)hz[BB_UPLINK]);
    struct bb_carrier stated = bb_carrier_of(reader->config);
    struct bb_grant_fault fault;
    return bb_carrier_equal(carrier, &stated) || bb_carrier_check(reader->config, carrier, &fault) ||
           bb_invalid(error, "with its frequencies and its TDD table, %s: %s", fault.key, fault.reason);
}

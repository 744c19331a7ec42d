#include "config/rules.h"

#include <math.h>
#include <stdlib.h>

#include "config/cell_request.h"
#include "nr/pucch_format.h"

struct rule {
    bool applies;
    const char *key, *text;
};

/* Whether a number has a value other than the default of its key. */
static bool is_set(enum bb_section section, const char *name, double value)
{
    struct bb_error error;
    return value != strtod(bb_key_find(BB_BIT(section), name, &error)->fallback, NULL);
}

static bool differ(struct bb_window a, struct bb_window b)
{
    return a.min_us != b.min_us || a.max_us != b.max_us;
}

static int add(const struct rule *rules, int count, bool fails_check, struct bb_cell_warning *warnings)
{
    int added = 0;
    for (const struct rule *rule = rules; rule < rules + count; rule++)
        if (rule->applies)
            warnings[added++] = (struct bb_cell_warning){rule->key, rule->text, fails_check};
    return added;
}

static int check_fronthaul(const struct bb_cell_config *config, struct bb_cell_warning *warnings)
{
    static const char ethernet[] = "has no effect on packets over UDP; remove it, or use transport: ethernet",
                      system[] = "has no effect without clock: system; remove it, or set that",
                      oran[] = "has no effect with split 8; remove it, or use split: 7.2";
    const struct bb_wire *wire = &config->fronthaul.wire, usual = bb_fronthaul_draft().wire;
    bool udp = wire->transport == BB_TRANSPORT_UDP && config->fronthaul.listen.length;
    bool by_radio = wire->clock == BB_CLOCK_RADIO, split_8 = config->cell.split == BB_SPLIT_8;
    const struct rule rules[] = {
        {udp && wire->vlan != BB_NO_VLAN, "fronthaul.vlan",
         "has no effect on packets over UDP; remove it and listen on the address of a VLAN device, or use transport: "
         "ethernet"},
        {udp && wire->radio_mac.given, "fronthaul.radio_mac", ethernet},
        {udp && wire->du_mac.given, "fronthaul.du_mac", ethernet},
        {wire->vlan == BB_NO_VLAN && is_set(BB_SECTION_FRONTHAUL, "vlan_priority", wire->vlan_priority),
         "fronthaul.vlan_priority",
         "has no effect without vlan; remove it, or give vlan: 0 for a tag of priority alone"},
        {by_radio && wire->gps_alpha, "fronthaul.gps_alpha", system},
        {by_radio && wire->gps_beta, "fronthaul.gps_beta", system},
        {by_radio && wire->system_timescale != BB_TIMESCALE_AUTO, "fronthaul.system_timescale", system},
        {split_8 && wire->all_prbs != BB_ALL_PRBS_ZERO, "fronthaul.all_prbs", oran},
        {split_8 && differ(wire->t1a_cp_dl, usual.t1a_cp_dl), "fronthaul.t1a_cp_dl_us", oran},
        {split_8 && differ(wire->t1a_cp_ul, usual.t1a_cp_ul), "fronthaul.t1a_cp_ul_us", oran},
        {split_8 && differ(wire->t1a_up, usual.t1a_up), "fronthaul.t1a_up_us", oran},
        {split_8 && differ(wire->ta4, usual.ta4), "fronthaul.ta4_us", oran},
    };
    _Static_assert(BB_COUNT(rules) <= BB_MAX_CELL_WARNINGS / 3, "room");
    return add(rules, BB_COUNT(rules), true, warnings);
}

static int check_signals(const struct bb_cell_config *config, struct bb_cell_warning *warnings)
{
    static const char zf[] = "has no effect without precoding: zf";
    const struct bb_cell *up = &config->cell, down = bb_downlink_cell(config);
    bool identity = !bb_cell_uses_soundings(&down), oran = up->split == BB_SPLIT_7_2;
    bool our_level = oran && config->downlink.default_level && config->downlink.max_layers;
    const struct rule rules[] = {
        {!strchr(up->tdd_pattern, 'S') && (is_set(BB_SECTION_SPECIAL_SLOT, "downlink", up->special_downlink) ||
                                           is_set(BB_SECTION_SPECIAL_SLOT, "uplink", up->special_uplink)),
         "special_slot", "has no effect without an S in tdd_pattern"},
        {bb_cell_is_sounded(up) && up->detector != BB_DETECTOR_MMSE, "uplink.detector",
         "has no effect with channel_from: srs"},
        {!bb_cell_uses_soundings(up) && is_set(BB_SECTION_UPLINK, "regularization", up->regularization),
         "uplink.regularization", "has no effect without channel_from: srs"},
        {oran && is_set(BB_SECTION_UPLINK, "fft_advance", up->fft_advance), "uplink.fft_advance",
         "has no effect with split 7.2, where the radio has the FFT window"},
        {identity && is_set(BB_SECTION_DOWNLINK, "prb_group", down.prb_group), "downlink.prb_group", zf},
        {identity && is_set(BB_SECTION_DOWNLINK, "regularization", down.regularization), "downlink.regularization", zf},
        {identity && fabs(down.limit_dbfs - down.level_dbfs - BB_USUAL_LIMIT_DB) > 0.01, "downlink.limit_dbfs", zf},
        {our_level && !identity && !config->downlink.default_limit && bb_cell_carrier_dbfs(&down, down.limit_dbfs) > 0,
         "downlink.limit_dbfs",
         "is the power of one resource element with split 7.2, and sums to more than full scale over the carrier; "
         "remove it, or give level_dbfs too"},
        {our_level && bb_cell_carrier_dbfs(&down, down.level_dbfs) > BB_USUAL_CARRIER_DBFS + 0.5, "downlink.level_dbfs",
         "by default sums to more than -12 dBFS over this carrier, since so few uncompressed bits can carry no less; "
         "give the level that the radio expects, or use more iq_bits or compression: bfp"},
    };
    _Static_assert(BB_COUNT(rules) <= BB_MAX_CELL_WARNINGS / 3, "room");
    return add(rules, BB_COUNT(rules), false, warnings);
}

static bool lies_on(const struct bb_pucch *pucch, struct bb_extent box)
{
    for (int hop = 0; hop < bb_pucch_hops(pucch); hop++)
        if (bb_extents_meet(box, bb_pucch_hop_extent(pucch, hop)))
            return true;
    return false;
}

static bool lies_on_a_user(const struct bb_pucch *pucch, const struct bb_cell_config *config)
{
    struct bb_extent segments[BB_MAX_SEGMENTS];
    for (int user = 0; user < config->user_count; user++)
        for (int i = 0, count = bb_grant_segments(&config->users[user], segments); i < count; i++)
            if (lies_on(pucch, segments[i]))
                return true;
    return false;
}

static bool lies_on_an_srs(const struct bb_pucch *pucch, const struct bb_sounding *sounding, int number)
{
    for (const struct bb_srs *srs = sounding->users; srs < sounding->users + sounding->user_count; srs++)
        if (bb_srs_is_due(srs, number) &&
            lies_on(pucch, (struct bb_extent){bb_symbols_in(srs->symbol_start, srs->symbol_start + srs->symbols),
                                              srs->prb_start, srs->prbs}))
            return true;
    return false;
}

/* The standard lets a PUCCH share its resource elements, but users take the whole carrier by default. */
static int check_pucchs(const struct bb_cell_config *config, struct bb_cell_warning *warnings)
{
    const struct bb_periodic_list *list = &config->control.lists[BB_UPLINK];
    uint64_t tried[BB_MAX_PERIODIC / 64] = {0};
    bool on_user = false, on_prach = false, on_srs = false;
    for (int number = 0; list->count && !config->cell.has_mac && number < BB_CYCLE_SLOTS; number++) {
        struct bb_control_due due = bb_control_due_in(&config->control, &config->cell, number);
        bool sounds = bb_sounding_symbols(&config->sounding, number) != 0;
        for (int word = 0; word < BB_COUNT(tried); word++) {
            uint64_t untried = due.symbols == BB_ALL_SYMBOLS ? due.periodic[word] & ~tried[word] : 0;
            tried[word] |= untried;
            BB_EACH_BIT (bit, untried)
                on_user |= lies_on_a_user(&list->pdus[64 * word + bit].pucch, config);
            BB_EACH_BIT (bit, due.prach.symbols ? due.periodic[word] : 0)
                on_prach |= lies_on(&list->pdus[64 * word + bit].pucch, due.prach);
            BB_EACH_BIT (bit, sounds && !on_srs ? due.periodic[word] : 0)
                on_srs |= lies_on_an_srs(&list->pdus[64 * word + bit].pucch, &config->sounding, number);
        }
    }
    const struct rule rules[] = {
        {on_user, "uplink.pucch",
         "shares PRBs with uplink.users, so they interfere; give the users prb_start and prbs"},
        {on_prach, "uplink.pucch", "shares PRBs with uplink.prach, so they interfere; move one of them"},
        {on_srs, "uplink.pucch",
         "lies on a user's srs in some slots, and spoils that sounding; choose other symbols, or a period_slots and "
         "offset_slots that leave those slots out"},
    };
    return add(rules, BB_COUNT(rules), false, warnings);
}

int bb_cell_warnings(const struct bb_cell_config *config, struct bb_cell_warning warnings[BB_MAX_CELL_WARNINGS])
{
    int count = check_fronthaul(config, warnings);
    count += check_signals(config, warnings + count);
    return count + check_pucchs(config, warnings + count);
}

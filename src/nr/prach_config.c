#include "nr/prach_config.h"

enum bb_prach_table bb_prach_table_of(const struct bb_cell *cell, enum bb_prach_table table)
{
    if (table != BB_PRACH_TABLE_OF_CELL)
        return table;
    if (cell->scs_khz > 60 || (cell->scs_khz == 60 && cell->carrier_hz >= INT64_C(24250000000)))
        return BB_PRACH_FR2;
    return cell->tdd_pattern[0] ? BB_PRACH_FR1_UNPAIRED : BB_PRACH_FR1_PAIRED;
}

struct bb_prach bb_prach_nth_in_time(struct bb_prach first, bool mixed, int nth, int count)
{
    first.symbol_start += nth * bb_prach_shape(first.format)->symbols;
    if (mixed && nth == count - 1)
        first.format += BB_PRACH_B1 - BB_PRACH_A1;
    return first;
}

static struct bb_prach first_occasion(const struct bb_prach_config *config, const struct bb_prach_row *row)
{
    return (struct bb_prach){.format = row->format,
                             .prb_start = config->prb_start,
                             .root_index = config->root_index,
                             .zero_correlation_zone = config->zero_correlation_zone,
                             .restricted_set = config->restricted_set,
                             .beams = config->beams};
}

/* Where a slot's first occasion begins (5.3.2), or -1 if it has none. */
static int first_symbol(const struct bb_cell *cell, enum bb_prach_table table, const struct bb_prach_row *row,
                        int64_t number)
{
    int per_subframe = cell->scs_khz / (table == BB_PRACH_FR2 ? 60 : 15), slot = bb_cell_slot_in_frame(cell, number);
    if (!(row->frames >> bb_cell_sfn(cell, number) % row->period & 1) || !(row->subframes >> slot / per_subframe & 1))
        return -1;
    if (!bb_prach_is_long(row->format))
        return row->slots == 2 || slot % per_subframe == per_subframe - 1 ? row->symbol_start : -1;
    int symbol = row->symbol_start * per_subframe;
    return symbol / BB_SYMBOLS == slot % per_subframe ? symbol % BB_SYMBOLS : -1;
}

int bb_prach_occasions(const struct bb_cell *cell, const struct bb_prach_config *config, int64_t number,
                       struct bb_prach occasions[BB_MAX_PRACHS])
{
    enum bb_prach_table table = bb_prach_table_of(cell, config->table);
    const struct bb_prach_row *row = bb_prach_row(table, config->config_index);
    struct bb_prach first = first_occasion(config, row);
    first.symbol_start = first_symbol(cell, table, row, number);
    int count = 0;
    for (int nth = 0; first.symbol_start >= 0 && nth < row->occasions; nth++) {
        struct bb_prach prach = bb_prach_nth_in_time(first, row->mixed, nth, row->occasions);
        if (!bb_prach_is_in_uplink(cell, &prach, number))
            continue;
        for (; prach.frequency_index < config->fdm; prach.frequency_index++) {
            occasions[count++] = prach;
            prach.prb_start += bb_prach_prbs(cell, prach.format);
        }
    }
    return count;
}

static bool check_spacing(const struct bb_cell *cell, const struct bb_prach_config *config,
                          const struct bb_prach_row *row, struct bb_grant_fault *fault)
{
    bool fr2 = bb_prach_table_of(cell, config->table) == BB_PRACH_FR2;
    if (fr2 ? cell->scs_khz < 60 : cell->scs_khz > 60)
        return bb_refuse(fault, "table", "FR%d has no carriers at %d kHz", fr2 ? 2 : 1, cell->scs_khz);
    if (!fr2 && cell->scs_khz == 60 && !bb_prach_is_long(row->format))
        return bb_refuse(fault, "config_index", "%d has format %s, which FR1 does not have at 60 kHz; take a long one",
                         config->config_index, bb_prach_shape(row->format)->name);
    return true;
}

/* A TDD pattern that is not a divisor of the tables' period shifts against it, so each of its phases is tried. */
static bool has_occasions(const struct bb_cell *cell, const struct bb_prach_config *config)
{
    struct bb_prach occasions[BB_MAX_PRACHS];
    int64_t slots = (int64_t)BB_PRACH_PERIOD_FRAMES * bb_cell_slots_per_frame(cell) * BB_MAX_TDD_SLOTS;
    for (int64_t number = 0; number < slots; number++)
        if (bb_prach_occasions(cell, config, number, occasions))
            return true;
    return false;
}

bool bb_prach_config_check(const struct bb_cell *cell, const struct bb_prach_config *config,
                           struct bb_grant_fault *fault)
{
    if (!bb_check_allowed(&(struct bb_allowed){"table", (int)config->table, 0, BB_PRACH_FR2}, 1, fault))
        return false;
    enum bb_prach_table table = bb_prach_table_of(cell, config->table);
    const struct bb_prach_row *row = bb_prach_row(table, config->config_index);
    if (!row)
        return bb_refuse(fault, "config_index", "%d is not in table 6.3.3.2-%d of TS 38.211 (0 to %d)",
                         config->config_index, (int)table + 1, table == BB_PRACH_FR1_UNPAIRED ? 262 : 255);
    struct bb_prach first = first_occasion(config, row);
    if (!check_spacing(cell, config, row, fault))
        return false;
    if (config->fdm < 1 || config->fdm > BB_MAX_PRACH_FDM || config->fdm & (config->fdm - 1))
        return bb_refuse(fault, "fdm", "%d is not 1, 2, 4 or 8", config->fdm);
    int prbs = bb_prach_prbs(cell, first.format);
    if (cell->split == BB_SPLIT_8 && prbs > cell->prbs)
        return bb_refuse(fault, "config_index", "%d has format %s, which takes %d PRBs, and the carrier has %d",
                         config->config_index, bb_prach_shape(first.format)->name, prbs, cell->prbs);
    if (!bb_prach_check(cell, &first, fault))
        return false;
    if (config->prb_start + config->fdm * prbs > cell->prbs)
        return bb_refuse(fault, "fdm", "%d occasions of %d PRBs from PRB %d pass the carrier's %d", config->fdm, prbs,
                         config->prb_start, cell->prbs);
    return has_occasions(cell, config) ||
           bb_refuse(fault, "config_index", "no occasion of %d lies wholly in the uplink of the pattern %s",
                     config->config_index, cell->tdd_pattern);
}

static bool has_one_slot_in_each_frame(const struct bb_cell *cell, const struct bb_prach_config *config)
{
    struct bb_prach occasions[BB_MAX_PRACHS];
    int slots[2] = {0}, per_frame = bb_cell_slots_per_frame(cell); /* a TDD pattern divides two frames */
    for (int number = 0; number < 2 * per_frame; number++)
        slots[number / per_frame] += bb_prach_occasions(cell, config, number, occasions) > 0;
    return slots[0] == 1 && slots[1] == 1;
}

bool bb_prach_config_choose(const struct bb_cell *cell, struct bb_prach_config *config, struct bb_grant_fault *fault)
{
    static const enum bb_prach_format formats[] = {BB_PRACH_0, BB_PRACH_B4, BB_PRACH_A2};
    enum bb_prach_table table = bb_prach_table_of(cell, config->table);
    const struct bb_prach_row *row;
    struct bb_prach_config tried = *config;
    tried.fdm = 1;
    for (int i = 0; i < BB_COUNT(formats); i++)
        for (tried.config_index = 0; (row = bb_prach_row(table, tried.config_index)); tried.config_index++)
            if (row->format == formats[i] && !row->mixed && row->period == 1 &&
                check_spacing(cell, &tried, row, fault) && has_one_slot_in_each_frame(cell, &tried)) {
                config->config_index = tried.config_index;
                return true;
            }
    return bb_refuse(fault, "config_index",
                     "missing, and none has one slot of occasions in each frame of this uplink; give one");
}

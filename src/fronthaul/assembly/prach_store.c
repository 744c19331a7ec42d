#include "fronthaul/assembly/prach_store.h"

#include <string.h>

#include "base/memory.h"

enum { SHORT, LONG, KINDS };
enum { ANY_INDEX = -1, NO_SLOT = -1 };

struct row {
    int64_t number;
    int symbol, frequency_index;
    uint64_t came[2]; /* a bit for each PRB */
};

/* Each antenna has a ring for each kind, so that short rows cannot push out those of a long occasion that goes on. */
struct rings {
    int size; /* of each, a power of two */
    size_t row_bytes;
    struct row *rows;
    uint8_t *bytes;
    unsigned added[BB_MAX_ANTENNAS];
    int64_t given_up; /* the slot of the last occasion that was handed on without some of its rows */
};

struct bb_prach_store {
    struct bb_cell cell;
    struct rings kinds[KINDS];
    bool left_out[BB_MAX_ANTENNAS];
};

/* An occasion, as its rows are looked up. */
struct wanted {
    int kind;
    struct bb_prach_section section;
    int frequency_index;
    bool alone;     /* no other has the same labels, so the radio may give it any section id */
    int first, end; /* the PRBs that have some of the sequence; a radio need send no others */
};

struct bb_prach_store *bb_prach_store_create(const struct bb_cell *cell, int slots, struct bb_error *error)
{
    const int rows[KINDS] = {BB_MAX_PRACH_FDM * 12, BB_MAX_PRACH_FDM * 2};
    const int prbs[KINDS] = {BB_PRACH_SHORT_ROW_PRBS, bb_prach_longest_row(cell)};
    struct bb_prach_store draft = {.cell = *cell};
    size_t bytes = sizeof draft;
    for (int kind = 0; kind < KINDS; kind++) {
        struct rings *rings = &draft.kinds[kind];
        rings->size = 1 << (32 - __builtin_clz((unsigned)(slots * rows[kind] - 1)));
        rings->row_bytes = (size_t)prbs[kind] * bb_cell_prb_bytes(cell);
        bytes += (size_t)cell->antennas * (size_t)rings->size * (sizeof(struct row) + rings->row_bytes);
    }
    struct bb_prach_store *store = bb_memory_allocate(bytes, true, error);
    if (!store)
        return NULL;
    *store = draft;
    void *next = store + 1;
    for (struct rings *rings = store->kinds; rings < store->kinds + KINDS; rings++) {
        size_t count = (size_t)cell->antennas * (size_t)rings->size;
        rings->rows = next;
        rings->bytes = (uint8_t *)(rings->rows + count);
        next = rings->bytes + count * rings->row_bytes;
    }
    bb_prach_store_clear(store);
    return store;
}

void bb_prach_store_clear(struct bb_prach_store *store)
{
    for (struct rings *rings = store->kinds; rings < store->kinds + KINDS; rings++) {
        rings->given_up = NO_SLOT;
        for (int i = 0; i < store->cell.antennas * rings->size; i++)
            rings->rows[i].number = NO_SLOT;
    }
}

void bb_prach_store_leave_out(struct bb_prach_store *store, int first_antenna, int antennas, bool left_out)
{
    memset(store->left_out + first_antenna, left_out, (size_t)antennas);
}

static struct row *nth_row(const struct rings *rings, int antenna, unsigned nth)
{
    return &rings->rows[(size_t)antenna * (size_t)rings->size + (nth & (unsigned)(rings->size - 1))];
}

static uint8_t *bytes_of(const struct rings *rings, const struct row *row)
{
    return rings->bytes + (size_t)(row - rings->rows) * rings->row_bytes;
}

static bool has_prb(const struct row *row, int prb)
{
    return row && row->came[prb / 64] >> prb % 64 & 1;
}

/* From the newest on, since those are what is looked for. */
static struct row *find(const struct rings *rings, int antenna, int64_t number, int symbol, int frequency_index)
{
    for (unsigned age = 1; age <= (unsigned)rings->size; age++) {
        struct row *row = nth_row(rings, antenna, rings->added[antenna] - age);
        if (row->number == number && row->symbol == symbol &&
            (frequency_index == ANY_INDEX || row->frequency_index == frequency_index))
            return row;
    }
    return NULL;
}

enum bb_rx_counter bb_prach_store_add(struct bb_prach_store *store, const struct bb_run *run, int filter)
{
    struct rings *rings = &store->kinds[filter == BB_FILTER_SHORT ? SHORT : LONG];
    int frequency_index = run->section % BB_MAX_PRACH_FDM, fresh = 0;
    struct row *row = find(rings, run->antenna, run->number, run->symbol, frequency_index);
    for (int prb = run->first; prb < run->first + run->count; prb++)
        fresh += !has_prb(row, prb);
    if (!fresh || run->number == rings->given_up)
        return fresh ? BB_REFUSED_LATE : BB_REFUSED_DUPLICATE;
    if (!row) {
        row = nth_row(rings, run->antenna, rings->added[run->antenna]++);
        *row = (struct row){run->number, run->symbol, .frequency_index = frequency_index};
    }
    size_t prb_bytes = bb_cell_prb_bytes(&store->cell);
    memcpy(bytes_of(rings, row) + (size_t)run->first * prb_bytes, run->bytes, (size_t)run->count * prb_bytes);
    for (int prb = run->first; prb < run->first + run->count; prb++)
        row->came[prb / 64] |= BB_BIT(prb % 64);
    return BB_RX_PACKETS;
}

/* One that does not end in the slot gets no repetitions. */
static struct wanted wanted_of(const struct bb_cell *cell, const struct bb_prach_list *list, int index)
{
    const struct bb_prach *prach = &list->occasions[index];
    int guard = bb_prach_row_guard(cell, prach);
    struct wanted wanted = {bb_prach_is_long(prach->format) ? LONG : SHORT,
                            bb_prach_section_of(cell, prach, list->number - prach->slots_ago),
                            prach->frequency_index,
                            prach->frequency_index == 0,
                            guard / BB_SUBCARRIERS,
                            bb_ceil_div(guard + bb_prach_shape(prach->format)->length, BB_SUBCARRIERS)};
    for (int other = 0; wanted.alone && other < list->count; other++)
        wanted.alone = other == index || !bb_prach_share_labels(prach, &list->occasions[other]);
    if (!bb_prach_prbs_due(cell, prach, list->number))
        wanted.section.repetitions = 0;
    return wanted;
}

static const struct row *find_labelled(const struct rings *rings, const struct wanted *wanted, int antenna, int symbol)
{
    const struct row *row = find(rings, antenna, wanted->section.number, symbol, wanted->frequency_index);
    return row || !wanted->alone ? row : find(rings, antenna, wanted->section.number, symbol, ANY_INDEX);
}

/* Some radios label long rows from 0, whatever the C-plane says. */
static const struct row *row_of(const struct bb_prach_store *store, const struct wanted *wanted, int antenna,
                                int repetition)
{
    const struct rings *rings = &store->kinds[wanted->kind];
    int first = wanted->section.symbol;
    for (int symbol = 0; wanted->kind == LONG && symbol < bb_min(first, wanted->section.repetitions); symbol++)
        first = find_labelled(rings, wanted, antenna, symbol) ? 0 : first;
    return find_labelled(rings, wanted, antenna, first + repetition);
}

static int count_lacking(const struct wanted *wanted, const struct row *row)
{
    int lacking = 0;
    for (int prb = wanted->first; prb < wanted->end; prb++)
        lacking += !has_prb(row, prb);
    return lacking;
}

bool bb_prach_store_has(const struct bb_prach_store *store, const struct bb_prach_list *list, int *whole)
{
    enum { MOST_REPETITIONS = 12 };
    int antennas = store->cell.antennas, each = MOST_REPETITIONS * antennas;
    for (int index = *whole / each; index < list->count; *whole = ++index * each) {
        struct wanted wanted = wanted_of(&store->cell, list, index);
        for (int row = *whole % each; row < wanted.section.repetitions * antennas; row++, ++*whole)
            if (!store->left_out[row % antennas] &&
                count_lacking(&wanted, row_of(store, &wanted, row % antennas, row / antennas)))
                return false;
    }
    return true;
}

static void copy_row(const struct bb_prach_store *store, const struct wanted *wanted, const struct row *row,
                     uint8_t *to)
{
    size_t prb_bytes = bb_cell_prb_bytes(&store->cell), bytes = (size_t)wanted->section.prbs * prb_bytes;
    if (!row) {
        memset(to, 0, bytes);
        return;
    }
    memcpy(to, bytes_of(&store->kinds[wanted->kind], row), bytes);
    for (int prb = 0; prb < wanted->section.prbs; prb++)
        if (!has_prb(row, prb))
            memset(to + (size_t)prb * prb_bytes, 0, prb_bytes);
}

int bb_prach_store_copy(struct bb_prach_store *store, const struct bb_prach_list *list, uint8_t *samples)
{
    int missing = 0;
    for (int index = 0, prb = 0; index < list->count; index++) {
        struct wanted wanted = wanted_of(&store->cell, list, index);
        int before = missing;
        for (int repetition = 0; repetition < wanted.section.repetitions; repetition++, prb += wanted.section.prbs)
            for (int antenna = 0; antenna < store->cell.antennas; antenna++) {
                const struct row *row = row_of(store, &wanted, antenna, repetition);
                copy_row(store, &wanted, row, samples + bb_prach_prb_offset(&store->cell, antenna, prb));
                missing += store->left_out[antenna] ? 0 : BB_SUBCARRIERS * count_lacking(&wanted, row);
            }
        if (missing > before)
            store->kinds[wanted.kind].given_up = wanted.section.number;
    }
    return missing;
}

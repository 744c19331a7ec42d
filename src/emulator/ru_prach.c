#include "emulator/ru_prach.h"

#include <stdlib.h>

#include "base/memory.h"

enum { MOST_ORDERS = 2 * BB_MAX_PRACHS };

/* A section that is to be received, on some antennas or streams. */
struct order {
    struct bb_prach_section section;
    bool ports[BB_MAX_ANTENNAS];
    struct bb_complex *beams; /* [stream][antenna], as in struct bb_ru_slot; NULL with category A */
};

struct bb_ru_prach {
    const struct bb_cell *cell;
    uint8_t *rows;
    struct bb_complex *beams;
    int count;
    struct order orders[MOST_ORDERS];
};

static size_t stride_of(const struct bb_cell *cell)
{
    return BB_RU_MOST_PRACH_PRBS * bb_cell_prb_bytes(cell);
}

struct bb_ru_prach *bb_ru_prach_create(const struct bb_cell *cell, struct bb_error *error)
{
    struct bb_ru_prach *ru = bb_memory_zeros(sizeof *ru, error);
    size_t weights = (size_t)cell->antennas * (size_t)cell->array;
    if (!ru || !(ru->rows = bb_memory_zeros((size_t)cell->antennas * stride_of(cell), error)) ||
        (weights && !(ru->beams = bb_memory_zeros(MOST_ORDERS * weights * sizeof *ru->beams, error)))) {
        bb_ru_prach_destroy(ru);
        return NULL;
    }
    ru->cell = cell;
    for (int i = 0; weights && i < MOST_ORDERS; i++)
        ru->orders[i].beams = ru->beams + i * weights;
    return ru;
}

void bb_ru_prach_destroy(struct bb_ru_prach *ru)
{
    if (!ru)
        return;
    free(ru->rows);
    free(ru->beams);
    free(ru);
}

static bool is_same(const struct bb_prach_section *a, const struct bb_prach_section *b)
{
    return a->number == b->number && a->id == b->id && a->filter == b->filter && a->symbol == b->symbol &&
           a->repetitions == b->repetitions && a->prbs == b->prbs && a->spacing_hz == b->spacing_hz &&
           a->time_offset == b->time_offset && a->frequency_offset == b->frequency_offset;
}

/* NULL if there is no room. */
static struct order *order_of(struct bb_ru_prach *ru, const struct bb_prach_section *section)
{
    for (struct order *order = ru->orders; order < ru->orders + ru->count; order++)
        if (is_same(&order->section, section))
            return order;
    if (ru->count == MOST_ORDERS)
        return NULL;
    struct order *order = &ru->orders[ru->count++];
    *order = (struct order){*section, .beams = order->beams};
    return order;
}

void bb_ru_prach_order(struct bb_ru_prach *ru, const struct bb_ru_slot *slot)
{
    size_t antennas = (size_t)ru->cell->array;
    BB_EACH_RU_SECTION (section, slot) {
        struct bb_prach_section asked = section->prach;
        asked.number = slot->number;
        struct order *order = section->kind == BB_RU_PRACH ? order_of(ru, &asked) : NULL;
        if (!order)
            continue;
        order->ports[section->port] = true;
        int beam = antennas ? slot->bundles[section->first_bundle] : BB_RU_NO_BEAM;
        for (size_t i = 0; i < antennas; i++)
            order->beams[section->port * antennas + i] =
                beam == BB_RU_NO_BEAM ? bb_cmake(0, 0) : bb_ru_beam(slot, beam)[i];
    }
}

static int64_t last_slot_of(const struct bb_cell *cell, const struct bb_prach_section *section)
{
    double end = (double)section->time_offset / BB_PRACH_TICK_HZ + (double)section->repetitions / section->spacing_hz;
    return section->number +
           (section->filter == BB_FILTER_SHORT ? 0 : (int64_t)(end * 1e9 / (double)bb_cell_slot_ns(cell)));
}

static bool answer(struct bb_ru_prach *ru, struct bb_emulator *emulator, const struct order *order,
                   struct bb_ru_sender *sender, struct bb_error *error)
{
    const struct bb_prach_section *section = &order->section;
    size_t stride = stride_of(ru->cell), row_bytes = (size_t)section->prbs * bb_cell_prb_bytes(ru->cell);
    bb_emulator_prach_rows(emulator, section, order->beams, ru->rows, stride);
    for (int port = 0; port < ru->cell->antennas; port++)
        for (int row = 0; order->ports[port] && row < section->repetitions; row++) {
            const struct bb_ru_answer rows = {BB_RU_PRACH,
                                              port,
                                              section->number,
                                              section->symbol + row,
                                              section->id,
                                              0,
                                              section->prbs,
                                              (int)section->filter,
                                              ru->rows + port * stride + row * row_bytes};
            if (!bb_ru_sender_queue(sender, &rows, error))
                return false;
        }
    return bb_ru_sender_push(sender, true, error);
}

/* Orders change places, so that each keeps room for its beams. */
bool bb_ru_prach_send(struct bb_ru_prach *ru, struct bb_emulator *emulator, int64_t number, struct bb_ru_sender *sender,
                      struct bb_error *error)
{
    int kept = 0;
    for (int i = 0; i < ru->count; i++) {
        struct order order = ru->orders[i];
        int64_t last = last_slot_of(ru->cell, &order.section);
        if (last == number && !answer(ru, emulator, &order, sender, error))
            return false;
        if (last > number) {
            ru->orders[i] = ru->orders[kept];
            ru->orders[kept++] = order;
        }
    }
    ru->count = kept;
    return true;
}

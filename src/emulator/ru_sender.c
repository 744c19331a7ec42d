#include "emulator/ru_sender.h"

#include <stdlib.h>

#include "base/memory.h"

struct held_answer {
    struct bb_item item; /* first */
    struct bb_ru_answer answer;
    uint8_t bytes[];
};

/* Returns the next. */
static struct bb_item *drop(struct bb_ru_sender *sender, struct bb_item *item)
{
    struct bb_item *next = item->next;
    bb_list_remove(&sender->held, item);
    free(item);
    return next;
}

void bb_ru_sender_free(struct bb_ru_sender *sender)
{
    for (int i = 0; i < BB_MAX_RADIOS; i++)
        bb_sender_destroy(sender->radios[i]);
    for (struct bb_item *item = sender->held.first; item;)
        item = drop(sender, item);
}

static bool push_radios(struct bb_ru_sender *sender, bool all, struct bb_error *error)
{
    sender->used = 0;
    for (int i = 0; i < BB_MAX_RADIOS && sender->radios[i]; i++)
        if (!bb_sender_push(sender->radios[i], error) || (all && !bb_sender_flush(sender->radios[i], error)))
            return false;
    return true;
}

static int radio_of(const struct bb_ru_sender *sender, int port)
{
    return bb_wire_radio_of(&sender->config->fronthaul.wire, BB_UPLINK, port);
}

static bool end_message(struct bb_ru_sender *sender, struct bb_error *error)
{
    struct bb_oran_writer *writer = &sender->writer;
    if (!writer->sections)
        return true;
    writer->sections = 0;
    sender->used += (size_t)writer->length;
    const struct bb_cell_config *config = sender->config;
    int antenna = bb_wire_radio(&config->fronthaul.wire, &config->cell, sender->radio).first[BB_UPLINK];
    return bb_sender_queue(sender->radios[sender->radio], antenna, writer->bytes, (size_t)writer->length, error) &&
           (sender->used + BB_SENDER_MAX_MTU <= sizeof sender->messages || push_radios(sender, false, error));
}

static int eaxc_of(const struct bb_wire *wire, enum bb_ru_kind kind, int port)
{
    const struct bb_ints *const ids[BB_RU_KINDS] = {&wire->eaxc[BB_UPLINK], &wire->srs_eaxc, &wire->prach_eaxc};
    return ids[kind]->values[port];
}

/* Sequence ids count by eAxC, and PRACH may be on the antenna's own. */
static void begin_message(struct bb_ru_sender *sender, const struct bb_ru_answer *answer)
{
    static const struct bb_prach_section filters[] = {
        {0}, {.filter = BB_FILTER_1250_HZ}, {.filter = BB_FILTER_5000_HZ}, {.filter = BB_FILTER_SHORT}};
    const struct bb_wire *wire = &sender->config->fronthaul.wire;
    int eaxc = eaxc_of(wire, answer->kind, answer->port);
    bool shares = answer->filter && eaxc == eaxc_of(wire, BB_RU_DATA, answer->port);
    const struct bb_oran_head head = {&sender->config->cell,
                                      answer->number,
                                      answer->symbol,
                                      eaxc,
                                      sender->sequences[shares ? BB_RU_DATA : answer->kind][answer->port]++,
                                      wire->formats[BB_UPLINK],
                                      wire->all_prbs,
                                      answer->filter ? &filters[answer->filter] : NULL};
    sender->radio = radio_of(sender, answer->port);
    bb_oran_begin_sections(&sender->writer, &head, sender->messages + sender->used,
                           bb_sender_most_bytes(sender->radios[sender->radio]));
}

static bool goes_on(const struct bb_ru_sender *sender, const struct bb_ru_answer *answer)
{
    const struct bb_oran_head *head = &sender->writer.head;
    return sender->writer.sections && answer->kind == BB_RU_DATA && !head->prach &&
           sender->radio == radio_of(sender, answer->port) &&
           head->eaxc == eaxc_of(&sender->config->fronthaul.wire, BB_RU_DATA, answer->port) &&
           head->number == answer->number && head->symbol == answer->symbol;
}

bool bb_ru_sender_queue(struct bb_ru_sender *sender, const struct bb_ru_answer *answer, struct bb_error *error)
{
    size_t prb_bytes = bb_cell_prb_bytes(&sender->config->cell);
    if (bb_ru_is_out(&sender->outage, radio_of(sender, answer->port), answer->number))
        return true;
    bool has_room = goes_on(sender, answer);
    for (int done = 0, prbs; done < answer->prbs; done += prbs, has_room = false) {
        if (!has_room && !end_message(sender, error))
            return false;
        if (!has_room)
            begin_message(sender, answer);
        prbs = answer->prbs - done;
        uint8_t *to = bb_oran_add_data(&sender->writer, answer->id, answer->prb_start + done, &prbs);
        memcpy(to, answer->bytes + done * prb_bytes, prbs * prb_bytes);
    }
    return true;
}

bool bb_ru_sender_push(struct bb_ru_sender *sender, bool all, struct bb_error *error)
{
    return end_message(sender, error) && push_radios(sender, all, error);
}

bool bb_ru_sender_hold(struct bb_ru_sender *sender, const struct bb_ru_answer *answer, int64_t due,
                       struct bb_error *error)
{
    size_t bytes = (size_t)answer->prbs * bb_cell_prb_bytes(&sender->config->cell);
    struct held_answer *held = bb_memory_zeros(sizeof *held + bytes, error);
    if (!held)
        return false;
    held->answer = *answer;
    held->answer.bytes = memcpy(held->bytes, answer->bytes, bytes);
    bb_list_insert(&sender->held, &held->item, due);
    return true;
}

bool bb_ru_sender_release(struct bb_ru_sender *sender, struct bb_error *error)
{
    int64_t due = sender->held.first->key;
    for (struct bb_item *item = sender->held.first; item && item->key == due; item = drop(sender, item)) {
        struct bb_ru_answer answer = ((struct held_answer *)item)->answer;
        answer.number += sender->shift;
        if (answer.number >= 0 && !bb_ru_sender_queue(sender, &answer, error))
            return false;
    }
    return bb_ru_sender_push(sender, true, error);
}

struct bb_sender_counts bb_ru_sender_counts(const struct bb_ru_sender *sender)
{
    struct bb_sender_counts all = {0};
    for (int i = 0; i < BB_MAX_RADIOS && sender->radios[i]; i++) {
        struct bb_sender_counts own = bb_sender_counts(sender->radios[i]);
        all = (struct bb_sender_counts){all.sent + own.sent, all.dropped + own.dropped, all.refused + own.refused};
    }
    return all;
}

#include "config/grants_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "config/slot_lines.h"
#include "nr/prach_section.h"
#include "phy/request.h"

enum { MOST_AHEAD = 1 << 16 }; /* lines */

struct listed {
    int64_t number, line;
    struct bb_pdu pdu;
};

/* What a HARQ process has sent. */
struct process {
    /* Its count of new data. A recording may lack the slot of a first transmission, and the next must not be taken for
     * one of the block before. */
    uint32_t serial;
    struct bb_tb_format format; /* of its block, for a reserved MCS; all zeros if that is not known */
};

struct bb_grants_file {
    struct bb_slot_lines lines;
    const struct bb_config *config;
    int cell_index;
    struct bb_cell cell;
    int64_t unused_lines, unused_controls;
    struct process processes[UINT16_MAX + 1][BB_HARQ_PROCESSES];
    struct listed *ahead; /* from `first` up to `end`: this cell's lines that have been read, and not used */
    int first, end, room;
    struct bb_error error; /* of the line after them; its status is BB_OK until there is one */
};

struct bb_grants_file *bb_grants_file_open(const char *path, const struct bb_config *config, int cell_index,
                                           const struct bb_cell *cell, struct bb_error *error)
{
    struct bb_grants_file *file = bb_memory_zeros(sizeof *file, error);
    if (!file)
        return NULL;
    file->config = config;
    file->cell_index = cell_index;
    file->cell = *cell;
    if (bb_lines_open(&file->lines, path, "grant", BB_GRANTS_MAX_LINE, error))
        return file;
    bb_grants_file_close(file);
    return NULL;
}

void bb_grants_file_close(struct bb_grants_file *file)
{
    if (!file)
        return;
    bb_lines_close(&file->lines);
    free(file->ahead);
    free(file);
}

bool bb_grants_file_take_text(struct bb_grants_file *file, const char *text, int64_t slot_number,
                              struct bb_error *error)
{
    file->first = file->end = 0;
    file->error.status = BB_OK;
    return bb_lines_take_text(&file->lines, text, slot_number, error);
}

static bool make_room(struct bb_grants_file *file, struct bb_error *error)
{
    if (file->end < file->room)
        return true;
    if (2 * file->first > file->room) {
        file->end -= file->first;
        memmove(file->ahead, file->ahead + file->first, (size_t)file->end * sizeof *file->ahead);
        file->first = 0;
        return true;
    }
    int room = bb_max(2 * file->room, BB_MAX_USERS);
    struct listed *ahead = reallocarray(file->ahead, (size_t)room, sizeof *ahead);
    if (!ahead)
        return bb_fail(error, "out of memory");
    file->ahead = ahead;
    file->room = room;
    return true;
}

static bool read_grant(json_t *object, struct bb_grant_draft *draft, struct bb_error *error)
{
    if (json_object_get(object, "srs"))
        return bb_invalid(error, "srs: is periodic, so it belongs to the user of this RNTI in the configuration");
    if (!bb_lines_read_keys(object, BB_IN(LINE) | BB_IN(USER) | BB_IN(GRANT_LINE), draft, error))
        return false;
    draft->grant.retransmission = draft->new_data == BB_SWITCH_OFF;
    return !draft->grant.retransmission || draft->grant.harq_id != BB_NO_HARQ_ID ||
           bb_invalid(error, "new_data: false needs harq_id, the process to combine with");
}

/* A reserved MCS takes its size from the last line of the process that had one (TS 38.214 5.1.3.2 and 6.1.4.2). A wrong
 * line has none, and is reported when its slot is read. */
static void follow_process(struct bb_grants_file *file, struct bb_grant *grant)
{
    if (grant->harq_id == BB_NO_HARQ_ID || grant->uci.without_data)
        return;
    struct process *process = &file->processes[(uint16_t)grant->rnti][grant->harq_id];
    struct bb_grant_fault fault;
    grant->serial = process->serial += !grant->retransmission;
    if (!grant->retransmission || grant->mcs < bb_grant_mcs_count(grant))
        process->format =
            bb_grants_check(&file->cell, grant, 1, &fault) ? bb_tb_format_of(grant) : (struct bb_tb_format){0};
    else if (grant->mcs <= BB_LAST_MCS)
        grant->coding = bb_tb_format_resent(grant, process->format);
}

static bool take_line(struct bb_grants_file *file, json_t *object, int64_t slot_asked, struct bb_error *error)
{
    struct bb_grant_draft draft = bb_grant_draft_start(&file->cell);
    bb_lines_default_slot(&file->lines, &file->cell, object);
    if (!bb_lines_take_channel(object, file->cell.direction, &draft, error))
        return false;
    bool control = bb_lines_is_control(draft.control.channel);
    if (!(control ? bb_lines_read_control(object, &file->cell, &draft, error) : read_grant(object, &draft, error)))
        return !control && bb_lines_suggest_channel(object, file->cell.direction, error);
    int index = bb_lines_cell(file->config, &draft, error);
    if (index != file->cell_index)
        return index >= 0;
    if (!bb_lines_place(&file->lines, &file->cell, &draft, slot_asked, error) || !make_room(file, error))
        return false;
    struct listed *listed = &file->ahead[file->end++];
    *listed = (struct listed){file->lines.number, file->lines.line, draft.control};
    if (!control) {
        listed->pdu.grant = bb_grant_draft_finish(&draft, &file->cell);
        follow_process(file, &listed->pdu.grant);
    }
    return true;
}

/* Reads on to one more of this cell's lines. False at the end of the file, or at an error. */
static bool read_ahead(struct bb_grants_file *file, int64_t slot_asked)
{
    int waiting = file->end - file->first;
    while (file->end - file->first == waiting && !file->lines.ended && !file->error.status) {
        json_t *object;
        if (!bb_lines_next(&file->lines, &object, &file->error) ||
            (object && !take_line(file, object, slot_asked, &file->error)))
            bb_lines_blame(&file->lines, &file->error);
        json_decref(object);
    }
    return file->end - file->first > waiting;
}

/* Drops the lines before a slot, and returns the next one; or NULL. */
static const struct listed *skip_to(struct bb_grants_file *file, int64_t number, int64_t slot_asked)
{
    for (; file->first < file->end || read_ahead(file, slot_asked); file->first++, file->unused_lines++) {
        if (file->ahead[file->first].number >= number)
            return &file->ahead[file->first];
        file->unused_controls += bb_lines_is_control(file->ahead[file->first].pdu.channel);
    }
    return NULL;
}

/* An error counts once the lines before it have been used. */
static bool check_end(const struct bb_grants_file *file, struct bb_error *error)
{
    if (file->first < file->end || !file->error.status)
        return true;
    *error = file->error;
    return false;
}

static bool check_place(const struct bb_grants_file *file, const struct bb_grant *grant, int64_t number,
                        struct bb_grant_fault *fault)
{
    const struct bb_cell *cell = &file->cell;
    const struct bb_sounding *sounding = &file->config->cells[file->cell_index].sounding;
    unsigned symbols = bb_cell_symbols(cell, number);
    bool uplink = cell->direction == BB_UPLINK;
    if (!symbols)
        return bb_refuse(fault, "slot", "sfn %d slot %d has no %s in tdd_pattern %s", bb_cell_sfn(cell, number),
                         bb_cell_slot_in_frame(cell, number), bb_direction_name(cell->direction), cell->tdd_pattern);
    if (bb_grant_symbols(grant) & ~symbols && uplink)
        return bb_refuse(fault, "symbol_start", "%d is before the uplink of this S slot (symbols %d to %d)",
                         grant->symbol_start, __builtin_ctz(symbols), BB_SYMBOLS - 1);
    if (bb_grant_symbols(grant) & ~symbols)
        return bb_refuse(fault, "symbols",
                         "%d symbols from symbol %d end after the downlink of this S slot (symbols 0 to %d)",
                         grant->symbols, grant->symbol_start, cell->special_downlink - 1);
    return bb_sounding_check_grant(uplink ? bb_sounding_symbols(sounding, number) : 0, grant, fault) &&
           bb_sounding_check_user(sounding, cell, grant, fault);
}

static bool check_slot(struct bb_grants_file *file, const struct bb_grant *grants, const int64_t *lines, int count,
                       int64_t number, struct bb_error *error)
{
    struct bb_grant_fault fault;
    bool fine = bb_grants_check(&file->cell, grants, count, &fault);
    for (int i = 0; fine && i < count; i++) {
        fault.index = i;
        fine = check_place(file, &grants[i], number, &fault);
    }
    return fine ||
           bb_invalid(error, "%s:%" PRId64 ": %s: %s", file->lines.path, lines[fault.index], fault.key, fault.reason);
}

bool bb_grants_file_read(struct bb_grants_file *file, int64_t slot_number, struct bb_grant grants[BB_MAX_USERS],
                         int *count, struct bb_error *error)
{
    int64_t lines[BB_MAX_USERS] = {0};
    *count = 0;
    for (const struct listed *next; (next = skip_to(file, slot_number, slot_number)) && next->number == slot_number;
         file->first++) {
        if (bb_lines_is_control(next->pdu.channel))
            continue;
        if (*count == BB_MAX_USERS)
            return bb_invalid(error, "%s:%" PRId64 ": too many grants in one slot (at most %d)", file->lines.path,
                              next->line, BB_MAX_USERS);
        lines[*count] = next->line;
        grants[(*count)++] = next->pdu.grant;
    }
    return check_end(file, error) && check_slot(file, grants, lines, *count, slot_number, error);
}

bool bb_grants_file_add_controls(struct bb_grants_file *file, struct bb_slot_request *request, struct bb_error *error)
{
    int64_t number = request->number;
    skip_to(file, number, number);
    /* A slot with more lines than this has too many grants, which reading it reports. */
    for (int i = 0; i <= BB_MAX_PDUS && (file->first + i < file->end || read_ahead(file, number)); i++) {
        const struct listed *next = &file->ahead[file->first + i];
        struct bb_grant_fault fault;
        if (next->number != number)
            break;
        if (bb_lines_is_control(next->pdu.channel) && !bb_request_add(request, &file->cell, &next->pdu, &fault))
            return bb_invalid(error, "%s:%" PRId64 ": %s: %s", file->lines.path, next->line, fault.key, fault.reason);
    }
    return true;
}

/* A line has no such key, so occasions that lie side by side are numbered in the order of their lines. */
static int next_frequency_index(const struct bb_slot_request *request, const struct bb_prach *prach)
{
    int next = 0;
    BB_EACH_PDU (other, request, BB_PRACH)
        if (bb_prach_share_labels(&other->prach, prach))
            next = bb_max(next, other->prach.frequency_index + 1);
    return next;
}

bool bb_grants_file_fill(struct bb_grants_file *file, struct bb_slot_request *request, struct bb_error *error)
{
    int64_t number = request->number;
    for (const struct listed *next; (next = skip_to(file, number, number)) && next->number == number; file->first++) {
        struct bb_pdu copy = next->pdu, *pdu = &copy;
        struct bb_grant_fault fault;
        if (pdu->channel == BB_PRACH && file->cell.split == BB_SPLIT_7_2)
            pdu->prach.frequency_index = next_frequency_index(request, &pdu->prach);
        bool fine = bb_lines_is_control(pdu->channel) || (bb_grants_check(&file->cell, &pdu->grant, 1, &fault) &&
                                                          check_place(file, &pdu->grant, number, &fault));
        if (!fine || !bb_request_add(request, &file->cell, pdu, &fault))
            return bb_invalid(error, "%s:%" PRId64 ": %s: %s", file->lines.path, next->line, fault.key, fault.reason);
    }
    return check_end(file, error);
}

int64_t bb_grants_file_next_control(struct bb_grants_file *file, int64_t until)
{
    for (const struct listed *next; (next = skip_to(file, INT64_MIN, until)) && next->number < until;
         file->first++, file->unused_lines++)
        if (bb_lines_is_control(next->pdu.channel))
            return next->number;
    return until;
}

/* Counted from `first`: the first waiting line that is not before a slot. */
static int find_waiting(const struct bb_grants_file *file, int64_t number)
{
    int low = file->first;
    for (int high = file->end; low < high;)
        if (file->ahead[(low + high) / 2].number < number)
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    return low - file->first;
}

int64_t bb_grants_file_peek(struct bb_grants_file *file, int64_t from, int64_t until,
                            struct bb_grant grants[BB_MAX_USERS], int *count)
{
    int64_t near = from < 0 ? BB_FRAMES / 2 * bb_cell_slots_per_frame(&file->cell) : from, found = until;
    *count = 0;
    for (int i = find_waiting(file, from);
         *count < BB_MAX_USERS && (file->first + i < file->end || (i < MOST_AHEAD && read_ahead(file, near))); i++) {
        const struct listed *next = &file->ahead[file->first + i];
        struct bb_grant_fault fault;
        if (next->number >= until || next->number > found)
            break;
        /* A wrong one is reported when its slot is read. */
        if (next->number >= from && !bb_lines_is_control(next->pdu.channel) &&
            bb_grants_check(&file->cell, &next->pdu.grant, 1, &fault)) {
            found = next->number;
            grants[(*count)++] = next->pdu.grant;
        }
    }
    return found;
}

void bb_grants_file_forget(struct bb_grants_file *file, int64_t before)
{
    skip_to(file, before, before);
}

bool bb_grants_file_finish(struct bb_grants_file *file, int64_t *unused_lines, struct bb_error *error)
{
    skip_to(file, INT64_MAX, 0);
    *unused_lines = file->unused_lines;
    if (file->unused_controls)
        bb_log(BB_LOG_WARNING,
               "%s: left out %" PRId64 " line%s of control channels, before the first block or after the last",
               file->lines.path, file->unused_controls, bb_plural(file->unused_controls));
    return check_end(file, error);
}

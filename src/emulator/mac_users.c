#include "emulator/mac_users.h"

#include <stdlib.h>

#include "nr/pattern.h"

enum { PATIENCE_SLOTS = 100 };

/* The margin settles where a tenth of the first transmissions fail. */
static const float MARGIN_UP_DB = 0.45f, MARGIN_DOWN_DB = 0.05f, MOST_MARGIN_DB = 15, SHANNON_GAP_DB = 3;

struct bb_mac_user *bb_mac_user_of(struct bb_mac_users *users, int rnti)
{
    return rnti >= BB_FIRST_RNTI && rnti < BB_FIRST_RNTI + users->count ? &users->all[rnti - BB_FIRST_RNTI] : NULL;
}

int bb_mac_choose_mcs(const struct bb_mac_link *link, const struct bb_grant *grant)
{
    float bits = log2f(1 + powf(10, (link->sinr_db - link->margin_db - SHANNON_GAP_DB) / 10));
    struct bb_grant trial = *grant;
    for (trial.mcs = bb_grant_mcs_count(grant) - 1; trial.mcs > 0; trial.mcs--) {
        struct bb_tb_format format = bb_tb_format_of(&trial);
        if ((float)(format.bits_per_symbol * format.rate) <= bits * BB_RATE_ONE)
            break;
    }
    return trial.mcs;
}

/* The one that waits for this answer, or NULL. */
static struct bb_mac_process *find(struct bb_mac_users *users, enum bb_direction direction, int64_t number,
                                   const struct bb_fapi_result *pdu)
{
    struct bb_mac_user *user = bb_mac_user_of(users, pdu->rnti);
    if (!user || pdu->harq_id >= BB_HARQ_PROCESSES)
        return NULL;
    struct bb_mac_process *process = &user->links[direction].processes[pdu->harq_id];
    bool waits = process->state == BB_PROCESS_SENT && process->number == number;
    return waits && (direction == BB_DOWNLINK || process->handle == (uint32_t)pdu->handle) ? process : NULL;
}

bool bb_mac_take_data(struct bb_mac_users *users, enum bb_direction direction, int64_t number,
                      const struct bb_fapi_result *pdu)
{
    struct bb_mac_process *process = find(users, direction, number, pdu);
    if (!process || pdu->length != process->grant.coding.tb_bytes)
        return false;
    bb_test_block(pdu->rnti, process->handle, users->block, pdu->length);
    process->right = memcmp(users->block, pdu->bytes, (size_t)pdu->length) == 0;
    return process->right;
}

static void fail(struct bb_mac_users *users, enum bb_direction direction, struct bb_mac_process *process)
{
    bool spent = process->transmissions >= users->most_transmissions;
    users->tallies[direction].lost += spent;
    process->state = spent ? BB_PROCESS_FREE : BB_PROCESS_AGAIN;
}

static void adapt(struct bb_mac_link *link, const struct bb_mac_process *process, const struct bb_fapi_result *pdu)
{
    /* A slot that was lost, or whose user was not heard, says nothing of the channel. */
    float sinr_db = (float)pdu->cqi / 2 - 64;
    if (pdu->cqi == BB_FAPI_NO_CQI || (pdu->failed && sinr_db < -10))
        return;
    link->sinr_db += (sinr_db - link->sinr_db) / 8;
    if (process->transmissions == 1)
        link->margin_db = fminf(
            fmaxf(link->margin_db + (pdu->failed ? MARGIN_UP_DB : -MARGIN_DOWN_DB), -SHANNON_GAP_DB), MOST_MARGIN_DB);
}

void bb_mac_take_crc(struct bb_mac_users *users, enum bb_direction direction, int64_t number,
                     const struct bb_fapi_result *pdu)
{
    struct bb_mac_tally *tally = &users->tallies[direction];
    struct bb_mac_process *process = find(users, direction, number, pdu);
    /* The radio may answer after we gave up, or for the MAC before us. */
    tally->stray += !process && direction == BB_UPLINK;
    if (!process)
        return;
    adapt(&bb_mac_user_of(users, pdu->rnti)->links[direction], process, pdu);
    if (pdu->failed) {
        fail(users, direction, process);
        return;
    }
    ++*(!process->right ? &tally->wrong : process->transmissions > 1 ? &tally->recovered : &tally->at_once);
    tally->bytes += process->right ? process->grant.coding.tb_bytes : 0;
    process->state = BB_PROCESS_FREE;
}

static struct bb_mac_process *process_at(struct bb_mac_users *users, enum bb_direction direction, int index)
{
    return &users->all[index / BB_HARQ_PROCESSES].links[direction].processes[index % BB_HARQ_PROCESSES];
}

void bb_mac_take_refusal(struct bb_mac_users *users, enum bb_direction direction, int64_t number, bool whole)
{
    for (int i = 0; i < users->count * BB_HARQ_PROCESSES; i++) {
        struct bb_mac_process *process = process_at(users, direction, i);
        if (process->state != BB_PROCESS_SENT || process->number != number)
            continue;
        process->maybe_refused = true;
        process->transmissions -= whole;
        process->state = whole ? BB_PROCESS_AGAIN : BB_PROCESS_SENT;
    }
}

int bb_mac_expire(struct bb_mac_users *users, int64_t number)
{
    int busy = 0;
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++)
        for (int i = 0; i < users->count * BB_HARQ_PROCESSES; i++) {
            struct bb_mac_process *process = process_at(users, direction, i);
            if (process->state == BB_PROCESS_SENT && (direction == BB_DOWNLINK || process->maybe_refused) &&
                llabs(number - process->number) > PATIENCE_SLOTS)
                fail(users, direction, process);
            busy += process->state != BB_PROCESS_FREE;
        }
    return busy;
}

void bb_mac_drop_all(struct bb_mac_users *users, bool stopped)
{
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++)
        for (int i = 0; i < users->count * BB_HARQ_PROCESSES; i++) {
            struct bb_mac_process *process = process_at(users, direction, i);
            users->tallies[direction].unanswered +=
                stopped && direction == BB_UPLINK && process->state == BB_PROCESS_SENT && !process->maybe_refused;
            users->tallies[direction].dropped += process->state != BB_PROCESS_FREE;
            process->state = BB_PROCESS_FREE;
        }
    for (int i = 0; i < users->count; i++)
        users->all[i].sounded = false;
}

#include "phy/pusch/harq.h"

#include <stdlib.h>

#include "kernels/pusch/harq_match.h"
#include "phy/sic/sic.h"

const char *const bb_harq_event_names[] = {"combined", "unmatched", "no_room", "expired", "lost", "moved"};

/* NULL if the user has no pages. */
static struct bb_process *process_of(const struct bb_harq *harq, const struct bb_user *user)
{
    return user->soft.transmissions ? &harq->processes.all[user->soft.process] : NULL;
}

static void count(const struct bb_harq *harq, enum bb_harq_event event)
{
    bb_counter_add(&harq->events[event], 1);
}

static void expire_if_old(struct bb_harq *harq, struct bb_process *process, int64_t number)
{
    /* After a radio's restart, it may seem to lie in the future. */
    if (process->pending || llabs(number - process->number) <= harq->expiry_slots)
        return;
    if (!process->soft.delivered)
        count(harq, BB_HARQ_EXPIRED);
    bb_processes_forget(&harq->processes, process);
}

static void expire(struct bb_harq *harq, int64_t number)
{
    for (struct bb_item *oldest = NULL; harq->processes.known.first && harq->processes.known.first != oldest;) {
        oldest = harq->processes.known.first;
        expire_if_old(harq, (struct bb_process *)oldest, number);
    }
}

/* Packets may open a slot after a later one has had its turn. To wait for that would be to wait for good. */
static bool is_overtaken(const struct bb_process *process, int64_t number)
{
    return process && process->pending && process->number >= number;
}

static bool must_wait(const struct bb_harq *harq, const struct bb_plan *plan, int64_t number)
{
    for (const struct bb_user *user = plan->users; user < plan->users + plan->user_count; user++) {
        const struct bb_process *process = user->grant.retransmission && user->grant.harq_id != BB_NO_HARQ_ID
                                               ? bb_processes_find(&harq->processes, &user->grant)
                                               : NULL;
        if (process && (process->pending || process->writers) && !is_overtaken(process, number))
            return true;
    }
    return false;
}

static void use(struct bb_process *process, struct bb_user *user)
{
    process->pending = true;
    process->uses++;
    user->soft = process->soft;
    user->soft.earlier_rows = process->soft.rows;
}

static void transmit(struct bb_harq *harq, struct bb_process *process, struct bb_user *user, int64_t number)
{
    bb_processes_touch(&harq->processes, process, number);
    use(process, user);
    user->soft = bb_soft_after(&process->soft, &user->transport);
}

static void combine_or_clear(struct bb_harq *harq, struct bb_user *user, int64_t number)
{
    struct bb_process *process = bb_processes_find(&harq->processes, &user->grant);
    if (process)
        expire_if_old(harq, process, number);
    bool usable = process && process->known && !is_overtaken(process, number);
    bool combines = usable && bb_process_goes_on(process, user);
    if (user->grant.retransmission)
        count(harq, combines ? BB_HARQ_COMBINED : BB_HARQ_UNMATCHED);
    if (combines)
        transmit(harq, process, user, number);
    else if (usable)
        bb_processes_forget(&harq->processes, process);
}

static void begin_if_clear(struct bb_harq *harq, struct bb_user *user, int64_t number)
{
    if (bb_processes_find(&harq->processes, &user->grant))
        return;
    struct bb_process *process = bb_processes_add(&harq->processes, user);
    if (process)
        transmit(harq, process, user, number);
    else
        count(harq, BB_HARQ_NO_ROOM);
}

bool bb_harq_assign(struct bb_harq *harq, struct bb_plan *plan, int64_t number)
{
    if (must_wait(harq, plan, number))
        return false;
    expire(harq, number);
    /* New blocks go last, so that they find all the room there is, and take none that a retransmission needs. */
    for (int round = 0; round < 2; round++)
        for (struct bb_user *user = plan->users; user < plan->users + plan->user_count; user++)
            if (user->grant.harq_id != BB_NO_HARQ_ID)
                (round == 0 ? combine_or_clear : begin_if_clear)(harq, user, number);
    return true;
}

/* Some code block has passed wrongly, and there is no telling which; or the user has gone on to another block. One that
 * has only not been confirmed waits for a better transmission. */
static bool cannot_be_combined(void *const *host, const struct bb_user *user, bool crc_ok)
{
    const struct bb_code_block_status *statuses = host[BB_BUFFER_BLOCK_STATUS];
    for (int i = user->first_block; i < user->first_block + user->transport.blocks; i++)
        if (!bb_code_block_status_is_final(&user->transport, statuses[i]))
            return false;
    return !crc_ok && bb_transport_block_match(user, statuses) != BB_HARQ_UNCONFIRMED;
}

static void lose(struct bb_harq *harq, struct bb_process *process)
{
    if (process->known && !process->soft.delivered)
        count(harq, BB_HARQ_LOST);
    bb_processes_move(&harq->processes, process, BB_NOWHERE);
    bb_processes_forget(&harq->processes, process);
}

void bb_harq_settle(struct bb_harq *harq, const struct bb_fate *fate)
{
    const struct bb_plan *plan = fate->host[BB_BUFFER_PLAN];
    const struct bb_block *blocks = fate->blocks;
    for (const struct bb_user *user = plan->users; user < plan->users + plan->user_count; user++) {
        struct bb_process *process = process_of(harq, user);
        if (!process)
            continue;
        process->pending = false;
        /* A slot that was refused has touched nothing. */
        if (!fate->placed && user->soft.earlier_rows && process->known)
            continue;
        int holder = fate->given_up ? BB_NOWHERE
                     : blocks       ? bb_device_of_block(fate->shares, user->first_block)
                                    : BB_HOST;
        if (holder == BB_NOWHERE || !process->known || fate->failed_devices >> holder & 1 ||
            (blocks && cannot_be_combined(fate->host, user, blocks[user - plan->users].crc_ok))) {
            lose(harq, process);
            continue;
        }
        if (user->soft.earlier_rows && holder != user->soft.holder)
            count(harq, BB_HARQ_MOVED);
        bb_processes_move(&harq->processes, process, holder);
        process->soft.rows = user->soft.rows;
        process->soft.transmissions = user->soft.transmissions;
        process->soft.delivered = user->soft.delivered || (blocks && blocks[user - plan->users].crc_ok);
    }
}

void bb_harq_release(struct bb_harq *harq, const struct bb_plan *plan)
{
    for (const struct bb_user *user = plan->users; user < plan->users + plan->user_count; user++)
        if (process_of(harq, user))
            bb_processes_release(&harq->processes, process_of(harq, user));
}

void bb_harq_note_writer(struct bb_harq *harq, const struct bb_plan *plan, int change)
{
    for (int u = 0; u < plan->grant_count; u++)
        if (process_of(harq, &plan->users[u]) && bb_sic_has_tried(plan, u))
            process_of(harq, &plan->users[u])->writers += change;
}

void bb_harq_start_afresh(struct bb_harq *harq, struct bb_plan *plan, int device)
{
    for (struct bb_user *user = plan->users; user < plan->users + plan->user_count; user++) {
        if (!user->soft.earlier_rows || user->soft.holder != device)
            continue;
        count(harq, BB_HARQ_LOST);
        user->soft.earlier_rows = 0;
        user->soft.transmissions = 1;
        user->soft.delivered = false;
        bb_processes_move(&harq->processes, process_of(harq, user), BB_NOWHERE);
    }
}

void bb_harq_lose_device(struct bb_harq *harq, int device)
{
    for (struct bb_item *item = harq->processes.known.first; item;) {
        struct bb_process *process = (struct bb_process *)item;
        item = item->next;
        if (process->soft.holder == device && !process->pending)
            lose(harq, process);
    }
}

void bb_harq_plan_migration(struct bb_harq *harq, struct bb_plan *plan, int device)
{
    plan->grant_count = plan->user_count = plan->blocks = 0;
    for (struct bb_item *item = harq->processes.known.first; item && plan->user_count < BB_MAX_USERS;
         item = item->next) {
        struct bb_process *process = (struct bb_process *)item;
        if (process->soft.holder != device || process->pending || process->writers)
            continue;
        struct bb_user *user = &plan->users[plan->user_count++];
        plan->grant_count++;
        *user = (struct bb_user){.transport = process->transport, .first_block = plan->blocks};
        use(process, user);
        plan->blocks += process->transport.blocks;
    }
}

#include "phy/pusch/processes.h"

#include <stdlib.h>

#include "base/memory.h"
#include "kernels/sch/rate_matching.h"

bool bb_processes_init(struct bb_processes *processes, int pages, struct bb_error *error)
{
    int count = bb_min(pages, BB_MAX_PROCESSES);
    processes->pages = pages;
    if (pages == 0)
        return true;
    if (!(processes->all = bb_memory_zeros((size_t)count * sizeof *processes->all, error)) ||
        !(processes->taken = bb_memory_zeros((size_t)bb_ceil_div(pages, 64) * sizeof *processes->taken, error)))
        return false;
    while (count-- > 0) {
        processes->all[count].next = processes->free;
        processes->free = &processes->all[count];
    }
    return true;
}

void bb_processes_free(struct bb_processes *processes)
{
    free(processes->all);
    free(processes->taken);
}

static int key_of(const struct bb_grant *grant)
{
    return grant->rnti * BB_HARQ_PROCESSES + grant->harq_id;
}

struct bb_process *bb_processes_find(const struct bb_processes *processes, const struct bb_grant *grant)
{
    struct bb_process *process = processes->chains[key_of(grant) % BB_PROCESS_CHAINS];
    while (process && process->key != key_of(grant))
        process = process->next;
    return process;
}

static void flip_pages(struct bb_processes *processes, const struct bb_process *process)
{
    for (int page = process->soft.first_page; page < process->soft.first_page + process->transport.blocks; page++)
        processes->taken[page / 64] ^= UINT64_C(1) << page % 64;
}

/* The first run of free pages that is long enough, or BB_NONE. */
static int find_pages(const struct bb_processes *processes, int count)
{
    for (int first = 0, page = 0; first + count <= processes->pages;) {
        uint64_t ahead = processes->taken[page / 64] >> page % 64, first_bit = ahead & 1;
        uint64_t other = first_bit ? ~ahead : ahead;
        page += bb_min(other ? __builtin_ctzll(other) : 64, 64 - page % 64);
        if (first_bit)
            first = page;
        else if (page - first >= count)
            return first;
    }
    return BB_NONE;
}

bool bb_process_goes_on(const struct bb_process *process, const struct bb_user *user)
{
    return user->grant.retransmission && process->serial == user->grant.serial &&
           process->transport.tb_bits == user->transport.tb_bits && process->transport.graph == user->transport.graph;
}

struct bb_process *bb_processes_add(struct bb_processes *processes, const struct bb_user *user)
{
    struct bb_item *item = processes->known.first;
    int first_page;
    while (!processes->free || (first_page = find_pages(processes, user->transport.blocks)) == BB_NONE) {
        while (item && !(((struct bb_process *)item)->soft.delivered && !((struct bb_process *)item)->pending))
            item = item->next;
        if (!item || user->transport.blocks > processes->pages)
            return NULL;
        struct bb_process *oldest = (struct bb_process *)item;
        item = item->next;
        bb_processes_forget(processes, oldest);
    }
    struct bb_process *process = processes->free,
                      **chain = &processes->chains[key_of(&user->grant) % BB_PROCESS_CHAINS];
    processes->free = process->next;
    *process = (struct bb_process){
        .next = *chain,
        .key = key_of(&user->grant),
        .serial = user->grant.serial,
        .transport = user->transport,
        .soft = {.process = (int)(process - processes->all), .first_page = first_page, .holder = BB_NOWHERE},
        .known = true,
    };
    *chain = process;
    processes->held[BB_NOWHERE]++;
    flip_pages(processes, process);
    bb_list_insert(&processes->known, &process->item, 0);
    return process;
}

void bb_processes_touch(struct bb_processes *processes, struct bb_process *process, int64_t number)
{
    process->number = number;
    bb_list_remove(&processes->known, &process->item);
    bb_list_insert(&processes->known, &process->item, 0);
}

void bb_processes_move(struct bb_processes *processes, struct bb_process *process, int holder)
{
    processes->held[process->soft.holder]--;
    processes->held[process->soft.holder = holder]++;
}

static void free_if_unused(struct bb_processes *processes, struct bb_process *process)
{
    if (process->known || process->uses > 0)
        return;
    processes->held[process->soft.holder]--;
    flip_pages(processes, process);
    process->next = processes->free;
    processes->free = process;
}

void bb_processes_forget(struct bb_processes *processes, struct bb_process *process)
{
    if (!process->known)
        return;
    struct bb_process **link = &processes->chains[process->key % BB_PROCESS_CHAINS];
    while (*link != process)
        link = &(*link)->next;
    *link = process->next;
    bb_list_remove(&processes->known, &process->item);
    process->known = false;
    if (!process->pending)
        bb_processes_move(processes, process, BB_NOWHERE);
    free_if_unused(processes, process);
}

void bb_processes_release(struct bb_processes *processes, struct bb_process *process)
{
    process->uses--;
    free_if_unused(processes, process);
}

struct bb_soft bb_soft_after(const struct bb_soft *before, const struct bb_transport *transport)
{
    struct bb_soft soft = *before;
    soft.earlier_rows = before->rows;
    soft.transmissions++;
    /* The last code block is the longest. */
    soft.rows |= bb_ldpc_active_rows(transport, bb_code_block_start(transport, transport->blocks) -
                                                    bb_code_block_start(transport, transport->blocks - 1));
    return soft;
}

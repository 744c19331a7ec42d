#include "fronthaul/transport/steering.h"

#include <linux/filter.h>
#include <linux/if_ether.h>
#include <sys/socket.h>

#include "fronthaul/wire/bytes.h"
#include "fronthaul/wire/ethernet.h"

enum {
    /* With more, a filter could pass net.core.optmem_max, which is 20 KB before Linux 6.9. */
    FILTER_RULES = 96,
    STEPS_A_RULE = 6,
    OTHER_STEPS = 16,
    SENDER_AT = 8, /* in a frame */
    ID_AT = 4,     /* in a message */
};

struct filter {
    struct sock_filter steps[FILTER_RULES * STEPS_A_RULE + OTHER_STEPS];
    unsigned short count;
};

void bb_queue_rules_add(struct bb_queue_rules *rules, const struct bb_mac *sender, int id, int queue)
{
    struct bb_queue_rule rule = {bb_get32(sender->bytes + BB_MAC_BYTES - 4), id, id, queue};
    struct bb_queue_rule *last = &rules->list[bb_max(rules->count - 1, 0)];
    if (rules->count && last->sender == rule.sender && last->queue == queue && last->last_id + 1 == id)
        last->last_id = id;
    else if (rules->count < BB_MAX_QUEUE_RULES)
        rules->list[rules->count++] = rule;
}

static void add(struct filter *filter, int code, uint32_t value, int if_true, int if_false)
{
    filter->steps[filter->count++] = (struct sock_filter){(uint16_t)code, (uint8_t)if_true, (uint8_t)if_false, value};
}

/* With the id in the accumulator. */
static void add_range(struct filter *filter, const struct bb_queue_rule *rule, uint32_t verdict)
{
    add(filter, BPF_JMP | BPF_JGE | BPF_K, (uint32_t)rule->first_id, 0, 2);
    add(filter, BPF_JMP | BPF_JGT | BPF_K, (uint32_t)rule->last_id, 1, 0);
    add(filter, BPF_RET | BPF_K, verdict, 0, 0);
}

static bool attach(int socket, int option, struct filter *filter)
{
    const struct sock_fprog program = {filter->count, filter->steps};
    return setsockopt(socket, SOL_SOCKET, option, &program, sizeof program) == 0;
}

bool bb_steer_datagrams(int socket, int queues, const struct bb_queue_rules *rules)
{
    struct filter filter = {0};
    add(&filter, BPF_LD | BPF_H | BPF_ABS, ID_AT, 0, 0);
    for (int i = 0; i < bb_min(rules->count, FILTER_RULES); i++)
        add_range(&filter, &rules->list[i], (uint32_t)rules->list[i].queue);
    add(&filter, BPF_ALU | BPF_MOD | BPF_K, (uint32_t)queues, 0, 0);
    add(&filter, BPF_RET | BPF_A, 0, 0, 0);
    return attach(socket, SO_ATTACH_REUSEPORT_CBPF, &filter);
}

/* A socket for one EtherType would get frames only after their VLAN tags have been thrown away. So it takes every type,
 * and this keeps PTP and the rest of the link's traffic in the kernel. The outermost tag has been taken off by then. */
bool bb_steer_frames(int socket, int queue, int queues, const struct bb_queue_rules *rules)
{
    struct filter filter = {0};
    add(&filter, BPF_LDX | BPF_IMM, 0, 0, 0);
    add(&filter, BPF_LD | BPF_H | BPF_ABS, BB_ETHERNET_ADDRESS_BYTES, 0, 0);
    add(&filter, BPF_JMP | BPF_JEQ | BPF_K, ETH_P_8021Q, 0, 2);
    add(&filter, BPF_LDX | BPF_IMM, BB_ETHERNET_TAG_BYTES, 0, 0);
    add(&filter, BPF_LD | BPF_H | BPF_IND, BB_ETHERNET_ADDRESS_BYTES, 0, 0);
    add(&filter, BPF_JMP | BPF_JEQ | BPF_K, BB_ETHERTYPE_ECPRI, 1, 0);
    add(&filter, BPF_RET | BPF_K, 0, 0, 0);
    for (int i = 0; queues > 1 && i < bb_min(rules->count, FILTER_RULES); i++) {
        add(&filter, BPF_LD | BPF_W | BPF_ABS, SENDER_AT, 0, 0);
        add(&filter, BPF_JMP | BPF_JEQ | BPF_K, rules->list[i].sender, 0, STEPS_A_RULE - 2);
        add(&filter, BPF_LD | BPF_H | BPF_IND, ETH_HLEN + ID_AT, 0, 0);
        add_range(&filter, &rules->list[i], rules->list[i].queue == queue ? UINT32_MAX : 0);
    }
    if (queues > 1) {
        add(&filter, BPF_LD | BPF_H | BPF_IND, ETH_HLEN + ID_AT, 0, 0);
        add(&filter, BPF_ALU | BPF_MOD | BPF_K, (uint32_t)queues, 0, 0);
        add(&filter, BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)queue, 1, 0);
        add(&filter, BPF_RET | BPF_K, 0, 0, 0);
    }
    add(&filter, BPF_RET | BPF_K, UINT32_MAX, 0, 0);
    return attach(socket, SO_ATTACH_FILTER, &filter);
}

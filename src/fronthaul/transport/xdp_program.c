/* The XDP program. It is so short that it is written in BPF's instructions here, which spares the build a compiler for
 * that target. */
#include <arpa/inet.h>
#include <bpf/bpf.h>
#include <errno.h>
#include <linux/if_ether.h>
#include <string.h>
#include <unistd.h>

#include "fronthaul/transport/xdp_state.h"
#include "fronthaul/wire/ethernet.h"

enum { MOST_STEPS = 64, MOST_TAGS = 2, MOST_IDS = 1 << 16, SENDER_AT = 8, ID_AFTER_TYPE = 6 };

/* Registers. Those from 6 on outlast a call. */
enum { RESULT, FIRST, SECOND, THIRD, TYPE, ID, CONTEXT, FRAME, PLACE, STACK = BPF_REG_10 };

/* Jumps name one of these until its place is known. */
enum label { TAKE = 1000, PASS };

/* Both are in the order of the wire. */
struct rule_key {
    uint32_t sender, id;
};

struct code {
    struct bpf_insn steps[MOST_STEPS];
    int count;
};

static void emit(struct code *code, int operation, int to, int from, int offset, int value)
{
    code->steps[code->count++] = (struct bpf_insn){(uint8_t)operation, to & 15, from & 15, (int16_t)offset, value};
}

static void place(struct code *code, enum label label)
{
    for (int i = 0; i < code->count; i++)
        if (BPF_CLASS(code->steps[i].code) == BPF_JMP && code->steps[i].off == (int)label)
            code->steps[i].off = (int16_t)(code->count - i - 1);
}

static void load_map(struct code *code, int to, int map)
{
    emit(code, BPF_LD | BPF_DW | BPF_IMM, to, BPF_PSEUDO_MAP_FD, 0, map); /* NOLINT(misc-redundant-expression) */
    emit(code, 0, 0, 0, 0, 0);
}

/* Goes on to TAKE with the eAxC id, or to PASS. */
static void recognise(struct code *code)
{
    emit(code, BPF_ALU64 | BPF_MOV | BPF_X, CONTEXT, FIRST, 0, 0);
    emit(code, BPF_LDX | BPF_MEM | BPF_W, FRAME, CONTEXT, offsetof(struct xdp_md, data), 0);
    emit(code, BPF_LDX | BPF_MEM | BPF_W, THIRD, CONTEXT, offsetof(struct xdp_md, data_end), 0);
    for (int tags = 0; tags <= MOST_TAGS; tags++) {
        int type_at = BB_ETHERNET_ADDRESS_BYTES + tags * BB_ETHERNET_TAG_BYTES;
        emit(code, BPF_ALU64 | BPF_MOV | BPF_X, SECOND, FRAME, 0, 0);
        emit(code, BPF_ALU64 | BPF_ADD, SECOND, 0, 0, type_at + ID_AFTER_TYPE + 2);
        emit(code, BPF_JMP | BPF_JGT | BPF_X, SECOND, THIRD, PASS, 0);
        emit(code, BPF_LDX | BPF_MEM | BPF_H, TYPE, FRAME, type_at, 0);
        emit(code, BPF_LDX | BPF_MEM | BPF_H, ID, FRAME, type_at + ID_AFTER_TYPE, 0);
        emit(code, BPF_JMP | BPF_JEQ, TYPE, 0, TAKE, htons(BB_ETHERTYPE_ECPRI));
        if (tags == MOST_TAGS)
            break;
        emit(code, BPF_JMP | BPF_JEQ, TYPE, 0, 1, htons(ETH_P_8021Q));
        emit(code, BPF_JMP | BPF_JNE, TYPE, 0, PASS, htons(ETH_P_8021AD));
    }
    place(code, PASS);
    emit(code, BPF_ALU64 | BPF_MOV, RESULT, 0, 0, XDP_PASS);
    emit(code, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

/* A frame that no rule names goes to the first reader. */
static void choose_reader(struct code *code, int rules, int readers)
{
    const int key_at = -(int)sizeof(struct rule_key);
    emit(code, BPF_ALU64 | BPF_MUL, PLACE, 0, 0, readers);
    emit(code, BPF_LDX | BPF_MEM | BPF_W, TYPE, FRAME, SENDER_AT, 0);
    emit(code, BPF_STX | BPF_MEM | BPF_W, STACK, TYPE, key_at, 0);
    emit(code, BPF_STX | BPF_MEM | BPF_W, STACK, ID, key_at + (int)offsetof(struct rule_key, id), 0);
    load_map(code, FIRST, rules);
    emit(code, BPF_ALU64 | BPF_MOV | BPF_X, SECOND, STACK, 0, 0);
    emit(code, BPF_ALU64 | BPF_ADD, SECOND, 0, 0, key_at);
    emit(code, BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_map_lookup_elem);
    emit(code, BPF_JMP | BPF_JEQ, RESULT, 0, 2, 0);
    emit(code, BPF_LDX | BPF_MEM | BPF_W, RESULT, RESULT, 0, 0);
    emit(code, BPF_ALU64 | BPF_ADD | BPF_X, PLACE, RESULT, 0, 0);
}

/* The time goes in the frame, because not every driver has room for metadata before it. */
static void stamp_and_redirect(struct code *code, int sockets)
{
    emit(code, BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_ktime_get_ns);
    emit(code, BPF_STX | BPF_MEM | BPF_W, FRAME, RESULT, 0, 0);
    emit(code, BPF_ALU64 | BPF_RSH, RESULT, 0, 0, 32);
    emit(code, BPF_STX | BPF_MEM | BPF_H, FRAME, RESULT, 4, 0);
    load_map(code, FIRST, sockets);
    emit(code, BPF_ALU64 | BPF_MOV | BPF_X, SECOND, PLACE, 0, 0);
    emit(code, BPF_ALU64 | BPF_MOV, THIRD, 0, 0, XDP_DROP);
    emit(code, BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_redirect_map);
    emit(code, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

static int load(const struct bb_xdp_program *program, int readers, bool pieces)
{
    struct code code = {0};
    recognise(&code);
    place(&code, TAKE);
    emit(&code, BPF_LDX | BPF_MEM | BPF_W, PLACE, CONTEXT, offsetof(struct xdp_md, rx_queue_index), 0);
    if (readers > 1)
        choose_reader(&code, program->rules, readers);
    stamp_and_redirect(&code, program->sockets);
    struct bpf_prog_load_opts options;
    memset(&options, 0, sizeof options); /* libbpf wants the padding clear too */
    options.sz = sizeof options;
    options.expected_attach_type = BPF_XDP;
    options.prog_flags = pieces ? BPF_F_XDP_HAS_FRAGS : 0;
    return bpf_prog_load(BPF_PROG_TYPE_XDP, "bbpool", "Apache-2.0", code.steps, (size_t)code.count, &options);
}

bool bb_xdp_program_load(struct bb_xdp_program *program, int readers, bool pieces, struct bb_error *error)
{
    *program = (struct bb_xdp_program){-1, -1, -1, -1};
    program->sockets = bpf_map_create(BPF_MAP_TYPE_XSKMAP, "bbpool_sockets", sizeof(int), sizeof(int),
                                      (unsigned)readers * BB_XDP_MAX_CARD_QUEUES, NULL);
    if (program->sockets >= 0)
        program->rules = bpf_map_create(BPF_MAP_TYPE_HASH, "bbpool_rules", sizeof(struct rule_key), sizeof(int),
                                        readers > 1 ? MOST_IDS : 1, NULL);
    if (program->rules >= 0)
        program->program = load(program, readers, pieces);
    return program->program >= 0 ||
           bb_fail(error, "cannot load the XDP program: %s%s", strerror(errno), bb_xdp_advice(errno));
}

/* Backwards, so that the first rule that fits holds. What is left of earlier rules steers nothing that a cell takes. */
void bb_xdp_program_steer(const struct bb_xdp_program *program, const struct bb_queue_rules *rules)
{
    for (const struct bb_queue_rule *rule = rules->list + rules->count; rule-- > rules->list;)
        for (int id = rule->first_id; id <= rule->last_id; id++)
            bpf_map_update_elem(program->rules, &(struct rule_key){htonl(rule->sender), htons((uint16_t)id)},
                                &rule->queue, BPF_ANY);
}

void bb_xdp_program_close(struct bb_xdp_program *program)
{
    const int fds[] = {program->link, program->program, program->rules, program->sockets};
    for (int i = 0; i < BB_COUNT(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
}

const char *bb_xdp_advice(int cause)
{
    switch (cause) {
    case EPERM:
        return "; io: xdp takes CAP_NET_RAW, CAP_NET_ADMIN and CAP_BPF";
    case EACCES:
        return "; this kernel's verifier may also want CAP_PERFMON";
    case ENOBUFS:
        return "; io: xdp locks its buffers in memory, which takes 'ulimit -l unlimited'";
    case EAFNOSUPPORT:
        return "; this kernel, or a sandbox, has no AF_XDP, so use io: socket";
    case EBUSY:
    case EEXIST:
        return "; another program uses XDP on it, as 'ip link' shows";
    default:
        return "";
    }
}

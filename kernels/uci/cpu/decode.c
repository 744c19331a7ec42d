/* The list decoder's steps (kernels/uci/polar_walk.h), a path at a time. */
#include "kernels/uci/cpu/list.h"

#define EACH_PATH(p) for (int p = 0; p < BB_POLAR_PATHS; p++) /* NOLINT(bugprone-macro-parentheses) */

struct list {
    struct list_memory *memory;
    int metrics[BB_POLAR_PATHS];
    struct paths checks, order;
};

LIST_STEP struct paths reordered(const struct paths *values, const struct paths *order)
{
    struct paths result;
    EACH_PATH (p)
        result.of[p] = values->of[path_in(order, p)];
    return result;
}

LIST_STEP void go_left(struct list *list, int level)
{
    struct paths *llrs = list->memory->llrs;
    for (int count = 1 << level, i = 0; i < count; i++) {
        struct paths a = llrs[2 * count + i], b = llrs[3 * count + i];
        EACH_PATH (p)
            llrs[count + i].of[p] = (int16_t)bb_polar_left(a.of[p], b.of[p]);
    }
}

LIST_STEP void go_right(struct list *list, int level, int first)
{
    struct paths *llrs = list->memory->llrs;
    for (int count = 1 << level, i = 0; i < count; i++) {
        struct paths a = reordered(&llrs[2 * count + i], &list->order),
                     b = reordered(&llrs[3 * count + i], &list->order);
        struct paths left = list->memory->signs[first - count + i];
        EACH_PATH (p)
            llrs[count + i].of[p] = (int16_t)bb_polar_right(a.of[p], b.of[p], left.of[p] < 0);
    }
}

LIST_STEP void keep_paths(struct list *list)
{
    EACH_PATH (p)
        list->order.of[p] = (int16_t)(ORDER_OF_FIRST + p * ORDER_STEP);
}

LIST_STEP void freeze(struct list *list, int level, int first)
{
    for (int count = 1 << level, i = 0; i < count; i++)
        EACH_PATH (p) {
            list->metrics[p] = bb_polar_penalize(list->metrics[p], list->memory->llrs[count + i].of[p], false);
            list->memory->signs[first + i].of[p] = 1;
        }
    keep_paths(list);
}

LIST_STEP void check(struct list *list, int first, int shift)
{
    EACH_PATH (p) {
        bool bit = (uint16_t)list->checks.of[p] >> shift & 1;
        list->metrics[p] = bb_polar_penalize(list->metrics[p], list->memory->llrs[1].of[p], bit);
        list->memory->signs[first].of[p] = bit ? -1 : 1;
    }
    keep_paths(list);
}

/* Each path takes its likelier bit. Then the best of the other choices replaces the worst path, while it is better. */
LIST_STEP void split(struct list *list, int first, int nth, unsigned toggles)
{
    const int16_t *llrs = list->memory->llrs[1].of;
    int others[BB_POLAR_PATHS];
    bool bits[BB_POLAR_PATHS];
    EACH_PATH (p) {
        bits[p] = llrs[p] < 0;
        others[p] = bb_polar_penalize(list->metrics[p], llrs[p], !bits[p]);
    }
    keep_paths(list);
    for (;;) {
        int best = 0, worst = 0;
        EACH_PATH (p) {
            best = others[p] < others[best] ? p : best;
            worst = list->metrics[p] > list->metrics[worst] ? p : worst;
        }
        if (others[best] >= list->metrics[worst])
            break;
        list->metrics[worst] = others[best];
        list->order.of[worst] = (int16_t)(ORDER_OF_FIRST + best * ORDER_STEP);
        bits[worst] = llrs[best] >= 0;
        others[best] = BB_POLAR_WORST;
    }
    list->checks = reordered(&list->checks, &list->order);
    EACH_PATH (p) {
        list->checks.of[p] = (int16_t)(list->checks.of[p] ^ (bits[p] ? (int)toggles : 0));
        list->memory->signs[first].of[p] = bits[p] ? -1 : 1;
        list->memory->history[nth].of[p] = (int16_t)(list->order.of[p] | (bits[p] ? INT16_MIN : 0));
    }
}

LIST_STEP void join(struct list *list, int level, int first)
{
    struct paths *signs = list->memory->signs + first;
    for (int count = 1 << (level - 1), i = 0; i < count; i++) {
        struct paths left = reordered(&signs[i], &list->order);
        EACH_PATH (p)
            signs[i].of[p] = (int16_t)(left.of[p] * signs[count + i].of[p]);
    }
    list->order = reordered(&list->memory->orders[level - 1], &list->order);
}

LIST_STEP void keep_order(struct list *list, int level)
{
    list->memory->orders[level] = list->order;
}

#include "kernels/uci/polar_walk.h"

static void decode_list(struct list_memory *memory, const struct bb_polar_channels *channels, int levels,
                        unsigned polynomial)
{
    struct list list = {.memory = memory, .checks = memory->checks};
    EACH_PATH (p)
        list.metrics[p] = (uint16_t)memory->metrics.of[p];
    walk(&list, channels, levels, polynomial);
    EACH_PATH (p)
        memory->metrics.of[p] = (int16_t)list.metrics[p];
    memory->checks = list.checks;
}

#include "kernels/uci/cpu/decode_loops.h"

void bb_decode_uci_plain(struct bb_uci_job *job, void *scratch)
{
    decode(job, scratch);
}

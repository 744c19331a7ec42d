/* A list in order of its keys, whose items lie inside what they stand for. Equal keys keep their order. One thread. */
#ifndef BB_BASE_LIST_H
#define BB_BASE_LIST_H

#include "base/util.h"

struct bb_item {
    struct bb_item *next, *previous;
    int64_t key;
};

/* All zeros is empty. */
struct bb_list {
    struct bb_item *first, *last;
};

/* It searches from the end whose key is nearer: new slots' work goes near the back, and running slots' the front. */
static inline void bb_list_insert(struct bb_list *list, struct bb_item *item, int64_t key)
{
    struct bb_item *before = list->last;
    if (before && key - list->first->key < before->key - key) {
        before = NULL;
        for (struct bb_item *other = list->first; other && other->key <= key; other = other->next)
            before = other;
    }
    while (before && before->key > key)
        before = before->previous;
    *item = (struct bb_item){before ? before->next : list->first, before, key};
    *(before ? &before->next : &list->first) = item;
    *(item->next ? &item->next->previous : &list->last) = item;
}

static inline void bb_list_remove(struct bb_list *list, struct bb_item *item)
{
    *(item->previous ? &item->previous->next : &list->first) = item->next;
    *(item->next ? &item->next->previous : &list->last) = item->previous;
}

#endif

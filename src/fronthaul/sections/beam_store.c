#include "fronthaul/sections/beam_store.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/memory.h"

struct bb_beam_store {
    _Atomic int holders;
    pthread_rwlock_t lock;
    uint64_t version;
    struct bb_oran_weight_format format;
    int count;
    uint16_t place_after[BB_ORAN_LAST_BEAM + 1]; /* by id: its place plus 1, or 0 */
    uint8_t vectors[];
};

static _Atomic uint64_t versions;

struct bb_beam_store *bb_beam_store_create(int antennas, int room, struct bb_error *error)
{
    struct bb_oran_weight_format format = bb_static_weight_format(antennas);
    struct bb_beam_store *store = bb_memory_zeros(sizeof *store + (size_t)room * bb_oran_vector_bytes(format), error);
    if (!store)
        return NULL;
    store->holders = 1;
    store->lock = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
    store->version = ++versions;
    store->format = format;
    return store;
}

struct bb_beam_store *bb_beam_store_hold(struct bb_beam_store *store)
{
    if (store)
        store->holders++;
    return store;
}

void bb_beam_store_release(struct bb_beam_store *store)
{
    if (store && --store->holders == 0)
        free(store);
}

void bb_beam_store_begin_writing(struct bb_beam_store *store)
{
    pthread_rwlock_wrlock(&store->lock);
    store->version = ++versions;
    store->count = 0;
    memset(store->place_after, 0, sizeof store->place_after);
}

void bb_beam_store_add(struct bb_beam_store *store, int id, const struct bb_complex *weights)
{
    bb_oran_pack_weights(store->format, weights,
                         store->vectors + (size_t)store->count * bb_oran_vector_bytes(store->format));
    store->place_after[id] = (uint16_t)++store->count;
}

void bb_beam_store_end(struct bb_beam_store *store)
{
    pthread_rwlock_unlock(&store->lock);
}

uint64_t bb_beam_store_begin_reading(struct bb_beam_store *store)
{
    return pthread_rwlock_tryrdlock(&store->lock) == 0 ? store->version : 0;
}

const uint8_t *bb_beam_store_find(const struct bb_beam_store *store, int id)
{
    size_t after = store->place_after[id];
    return after ? store->vectors + (after - 1) * (size_t)bb_oran_vector_bytes(store->format) : NULL;
}

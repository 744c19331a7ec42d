#include "standby/keeper.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"

enum { FINISHING_SECONDS = 3 };

struct bb_keeper {
    struct bb_standby_config config;
    char identity[BB_IDENTITY_SIZE];
    struct bb_locks *locks;
    _Atomic(struct bb_post *) posts; /* the list only grows, at its head */
    pthread_mutex_t mutex;

    struct bb_live *live;
    void (*changed)(void *context);
    void *context;
    bool has_thread;
    pthread_t thread;
    struct bb_bell bell;
    _Atomic bool winding_down, finishing;

    /* Of its thread. */
    uint64_t progress;
    int64_t progress_ns, nudge_ns;
};

/* A process number alone repeats, in containers above all. */
static void make_identity(struct bb_keeper *keeper)
{
    struct bb_lock_record record = {0};
    char host[HOST_NAME_MAX + 1] = "";
    uint32_t chance = (uint32_t)bb_now_ns();
    gethostname(host, sizeof host - 1);
    (void)!getrandom(&chance, sizeof chance, GRND_NONBLOCK);
    snprintf(record.holder, sizeof record.holder, "%s_%d_%08x", host, (int)getpid(), chance);
    bb_lock_record_tidy(&record);
    memcpy(keeper->identity, record.holder, sizeof keeper->identity);
}

struct bb_keeper *bb_keeper_create(const struct bb_standby_config *config, struct bb_error *error)
{
    struct bb_keeper *keeper = bb_memory_zeros(sizeof *keeper, error);
    if (!keeper)
        return NULL;
    keeper->config = *config;
    keeper->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    make_identity(keeper);
    keeper->locks = config->lease[0] ? bb_leases_create(&keeper->config, error)
                                     : bb_file_locks_create(&keeper->config, keeper->identity, error);
    if (keeper->locks)
        return keeper;
    free(keeper);
    return NULL;
}

static enum bb_fitness judge_engine(struct bb_keeper *keeper, int64_t now_ns)
{
    int64_t silence_ns = keeper->config.silence_ms * BB_MS;
    uint64_t progress = bb_engine_progress(bb_live_engine(keeper->live));
    if (progress != keeper->progress) {
        keeper->progress = progress;
        keeper->progress_ns = now_ns;
    } else if (now_ns >= keeper->nudge_ns) {
        bb_live_nudge(keeper->live); /* it may only have nothing to do */
        keeper->nudge_ns = now_ns + silence_ns / 16;
    }
    return now_ns - keeper->progress_ns > silence_ns / 2 ? BB_UNFIT
           : atomic_load(&keeper->winding_down)          ? BB_FIT_TO_HOLD
                                                         : BB_FIT;
}

static void publish(struct bb_keeper *keeper, struct bb_post *post)
{
    const struct bb_standing *now = &post->claim.standing;
    pthread_mutex_lock(&keeper->mutex);
    bool changed = now->role != post->standing.role || now->bindings != post->standing.bindings ||
                   !now->trouble[0] != !post->standing.trouble[0];
    post->standing = *now;
    pthread_mutex_unlock(&keeper->mutex);
    if (changed && !atomic_load(&keeper->finishing))
        keeper->changed(keeper->context);
}

/* Returns when it is next due. */
static int64_t tend(struct bb_keeper *keeper, struct bb_post *post, bool at_once)
{
    struct bb_claim *claim = &post->claim;
    struct bb_error error;
    int64_t now_ns = bb_fence_now_ns();
    bool leaving = !atomic_load(&post->listed) || atomic_load(&post->held_back) || atomic_load(&keeper->finishing);
    if (leaving && claim->standing.role == BB_LOCK_STANDBY) {
        /* Closing a file says that the holder has ended, which it has not while a slot goes out. */
        if (post->lock && bb_fence_close(&claim->fence)) {
            post->lock->ops->close(post->lock);
            post->lock = NULL;
        }
        return post->lock ? now_ns + 10 * BB_MS : BB_NEVER;
    }
    if (!post->lock && !(post->lock = keeper->locks->open(keeper->locks, post->name, &error)))
        return now_ns + BB_SECOND;
    if (at_once || now_ns >= post->due_ns) {
        post->due_ns = bb_claim_turn(claim, post->lock, leaving ? BB_LEAVING : judge_engine(keeper, now_ns));
        publish(keeper, post);
    }
    return leaving ? bb_min64(post->due_ns, now_ns + 10 * BB_MS) : post->due_ns;
}

static void *keep(void *argument)
{
    struct bb_keeper *keeper = argument;
    pthread_setname_np(pthread_self(), "bb-keeper");
    for (uint32_t heard = 0;;) {
        uint32_t rung = bb_bell_listen(&keeper->bell);
        bool finishing = atomic_load(&keeper->finishing);
        int64_t due_ns = BB_NEVER;
        for (struct bb_post *post = atomic_load(&keeper->posts); post; post = post->next)
            due_ns = bb_min64(due_ns, tend(keeper, post, rung != heard));
        if (finishing && due_ns == BB_NEVER)
            return NULL;
        heard = rung;
        struct timespec nap = bb_timespec(bb_min64(bb_max64(due_ns - bb_fence_now_ns(), 0), BB_SECOND));
        bb_bell_wait_for(&keeper->bell, rung, &nap);
    }
}

bool bb_keeper_start(struct bb_keeper *keeper, struct bb_live *live, void (*changed)(void *context), void *context,
                     struct bb_error *error)
{
    keeper->live = live;
    keeper->changed = changed;
    keeper->context = context;
    return keeper->has_thread = bb_thread_start(&keeper->thread, "the thread for the locks", keep, keeper, error);
}

pthread_t bb_keeper_thread(const struct bb_keeper *keeper)
{
    return keeper->thread;
}

void bb_keeper_wind_down(struct bb_keeper *keeper)
{
    if (keeper)
        atomic_store(&keeper->winding_down, true);
}

bool bb_keeper_finish(struct bb_keeper *keeper)
{
    if (!keeper || !keeper->has_thread)
        return true;
    atomic_store(&keeper->finishing, true);
    bb_bell_ring(&keeper->bell, 1);
    return pthread_timedjoin_np(keeper->thread, NULL, &(struct timespec){time(NULL) + FINISHING_SECONDS, 0}) == 0;
}

void bb_keeper_destroy(struct bb_keeper *keeper)
{
    if (!keeper)
        return;
    for (struct bb_post *post = keeper->posts, *next; post; post = next) {
        next = post->next;
        free(post);
    }
    keeper->locks->destroy(keeper->locks);
    free(keeper);
}

struct bb_post *bb_keeper_find(struct bb_keeper *keeper, const char *name)
{
    struct bb_post *post = keeper ? atomic_load(&keeper->posts) : NULL;
    while (post && strcmp(post->name, name) != 0)
        post = post->next;
    return post;
}

bool bb_keeper_prepare(struct bb_keeper *keeper, const struct bb_config *config, struct bb_error *error)
{
    for (int i = 0; keeper && i < config->cell_count; i++) {
        if (bb_keeper_find(keeper, config->cells[i].name))
            continue;
        struct bb_post *post = bb_memory_zeros(sizeof *post, error);
        if (!post)
            return false;
        memcpy(post->name, config->cells[i].name, sizeof post->name);
        post->claim.identity = keeper->identity;
        post->claim.silence_ms = keeper->config.silence_ms;
        post->claim.now_ns = bb_fence_now_ns;
        post->next = atomic_load(&keeper->posts);
        atomic_store(&keeper->posts, post);
    }
    return true;
}

static void describe_cell(struct bb_claim *claim, const struct bb_cell_config *cell)
{
    bool asks = cell->cell.split == BB_SPLIT_7_2 && bb_fronthaul_has_radio(&cell->fronthaul);
    claim->slot_ns = (int64_t)((double)bb_cell_slot_ns(&cell->cell) * cell->fronthaul.time_scale);
    claim->lead_ns = bb_scaled_ns(cell, bb_max(cell->downlink.max_layers ? cell->downlink.lead_us : 0,
                                               asks ? cell->fronthaul.wire.t1a_cp_ul.max_us : 0));
    /* A MAC comes only with the lock. */
    claim->warmth = cell->cell.has_mac          ? BB_WARM_AT_ONCE
                    : cell->downlink.max_layers ? BB_WARM_BY_SAMPLES
                    : asks                      ? BB_WARM_BY_REQUESTS
                                                : BB_WARM_AT_ONCE;
}

void bb_keeper_commit(struct bb_keeper *keeper, const struct bb_config *config)
{
    for (struct bb_post *post = keeper ? atomic_load(&keeper->posts) : NULL; post; post = post->next) {
        const struct bb_cell_config *cell = config->cells, *end = cell + config->cell_count;
        while (cell < end && strcmp(cell->name, post->name) != 0)
            cell++;
        if (cell < end) {
            describe_cell(&post->claim, cell);
        } else {
            post->has_port = false;
            post->mac_term = 0;
        }
        atomic_store(&post->listed, cell < end);
    }
    if (keeper)
        bb_bell_ring(&keeper->bell, 1);
}

void bb_keeper_set_fault(struct bb_keeper *keeper, struct bb_post *post, const char *text)
{
    pthread_mutex_lock(&keeper->mutex);
    bb_text_escape(post->fault, sizeof post->fault, text);
    pthread_mutex_unlock(&keeper->mutex);
}

struct bb_standing bb_keeper_standing(struct bb_keeper *keeper, const struct bb_post *post)
{
    pthread_mutex_lock(&keeper->mutex);
    struct bb_standing standing = post->standing;
    if (!standing.trouble[0])
        memcpy(standing.trouble, post->fault, sizeof standing.trouble);
    pthread_mutex_unlock(&keeper->mutex);
    return standing;
}

bool bb_keeper_serves(struct bb_keeper *keeper, const struct bb_post *post)
{
    struct bb_standing standing = bb_keeper_standing(keeper, post);
    return standing.role == BB_LOCK_ACTIVE && standing.bindings == atomic_load(&post->claim.bound);
}

void bb_keeper_claim_only(struct bb_keeper *keeper, json_t *names)
{
    for (struct bb_post *post = atomic_load(&keeper->posts); post; post = post->next) {
        size_t index;
        json_t *name;
        bool named = !names;
        json_array_foreach (names, index, name)
            named |= strcmp(json_string_value(name), post->name) == 0;
        atomic_store(&post->held_back, !named);
    }
    bb_bell_ring(&keeper->bell, 1);
}

void bb_keeper_want(struct bb_keeper *keeper, struct bb_post *post, bool wanted)
{
    if (atomic_exchange(&post->claim.wanted, wanted) != wanted && wanted)
        bb_bell_ring(&keeper->bell, 1);
}

const char *bb_keeper_identity(const struct bb_keeper *keeper)
{
    return keeper->identity;
}

const char *bb_keeper_place(const struct bb_keeper *keeper)
{
    return keeper->locks->place;
}

#include "model/shape.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "phy/channels.h"
#include "phy/prach/carry.h"
#include "phy/prach/parts.h"
#include "slot/grant_check.h"

/* The downlink's grants, cut short to an S slot's symbols, if they then have room for their DM-RS. */
static void add_short_users(struct bb_slot_request *request, const struct bb_shape *shape, int end)
{
    const struct bb_downlink_config *downlink = &shape->config->downlink;
    for (int i = 0; i < downlink->user_count; i++) {
        struct bb_pdu user = {BB_PDSCH, .grant = downlink->users[i]};
        struct bb_grant_fault ignored;
        user.grant.symbols = bb_min(user.grant.symbols, end - user.grant.symbol_start);
        if (bb_grants_check(&shape->cells[BB_DOWNLINK], &user.grant, 1, &ignored) &&
            (shape->cells[BB_DOWNLINK].has_mac || bb_user_has_room(request, (struct bb_extent){0}, &user.grant)))
            bb_request_add_valid(request, &shape->cells[BB_DOWNLINK], &user);
    }
}

/* The users that stand for a MAC's give way to nothing, since it would fill the rest of the carrier. */
static void fill_request(struct bb_slot_request *request, const struct bb_shape *shape, const struct bb_kind_key *key,
                         int number)
{
    const struct bb_cell_config *config = shape->config;
    const struct bb_cell *cell = &shape->cells[key->side];
    bb_cell_request(request, config, cell, number, key->granted && !cell->has_mac ? BB_ALL_CHANNELS : BB_ALL_BUT_USERS);
    if (key->granted && cell->direction == BB_DOWNLINK && (cell->has_mac || key->control.symbols != BB_ALL_SYMBOLS))
        add_short_users(request, shape, bb_popcount(key->control.symbols));
    for (int i = 0; key->granted && cell->direction == BB_UPLINK && cell->has_mac && i < config->user_count; i++)
        bb_request_add_valid(request, cell, &(struct bb_pdu){BB_PUSCH, .grant = config->users[i]});
}

/* A PRACH occasion that spans slots has left its parts in the earlier ones. */
static void make_plan(struct bb_kind *kind, struct bb_slot_request *request, const struct bb_shape *shape, int number)
{
    const struct bb_cell *cell = &shape->cells[kind->key.side];
    struct bb_prach_carry carry = {0};
    struct bb_prach_pages pages = {0};
    for (int age = kind->key.control.prach_age; age >= 0; age--) {
        if (age)
            bb_cell_request(request, shape->config, cell, number - age, 1u << BB_PRACH);
        else
            fill_request(request, shape, &kind->key, number);
        bb_prach_carry_on(&carry, cell, request);
        bb_plan_request(&kind->plan, cell, request);
        bb_prach_pages_assign(&pages, &kind->plan, cell);
    }
    memcpy(kind->pdus, request->counts, sizeof kind->pdus);
}

static struct bb_kind_key key_of(const struct bb_shape *shape, int side, int number, bool granted)
{
    const struct bb_cell_config *config = shape->config;
    const struct bb_cell *cell = &shape->cells[side];
    enum bb_direction direction = cell->direction;
    struct bb_kind_key key = {.side = side};
    for (int user = 0; bb_cell_takes_srs(cell) && user < config->sounding.user_count; user++)
        key.sounding[user / 64] |= (uint64_t)bb_srs_is_due(&config->sounding.users[user], number) << user % 64;
    if (side == BB_SIDE_SRS)
        return key;
    key.control = bb_control_due_in(&config->control, cell, number);
    bool in_part = direction == BB_DOWNLINK && key.control.symbols && !config->downlink.whole_slots_only;
    key.granted = granted && (direction == BB_UPLINK ? config->user_count : config->downlink.user_count) &&
                  (key.control.symbols == BB_ALL_SYMBOLS || in_part);
    /* What only sounds is the same in an S slot as in a whole one. */
    key.control.symbols = key.granted || key.control.channels ? key.control.symbols : 0;
    return key;
}

/* Kinds without work are kept apart, so that each is planned only once too. */
struct search {
    struct bb_shape *shape;
    struct bb_kind *idle;
    bool out_of_memory;
    struct bb_slot_request request;
};

static struct bb_kind *find_in(struct bb_kind *kind, const struct bb_kind_key *key)
{
    while (kind && memcmp(&kind->key, key, sizeof *key) != 0)
        kind = kind->next;
    return kind;
}

/* NULL if the slot has no work. */
static struct bb_kind *kind_of(struct search *search, const struct bb_kind_key *key, int number)
{
    struct bb_shape *shape = search->shape;
    const struct bb_cell *cell = &shape->cells[key->side];
    struct bb_kind *kind = find_in(shape->kinds, key);
    if (kind || find_in(search->idle, key))
        return kind;
    if (!(kind = calloc(1, sizeof *kind))) {
        search->out_of_memory = true;
        return NULL;
    }
    kind->key = *key;
    make_plan(kind, &search->request, shape, number);
    bool works = bb_job_make(&kind->job, cell, &kind->plan, false);
    struct bb_kind **list = works ? &shape->kinds : &search->idle;
    kind->next = *list;
    *list = kind;
    kind->flow = kind->job.flow;
    kind->index = works ? shape->kind_count++ : 0;
    return works ? kind : NULL;
}

static bool is_more_usual(const struct bb_kind *kind, const struct bb_kind *than)
{
    if (!kind->plan.user_count != !than->plan.user_count)
        return kind->plan.user_count;
    if (kind->key.control.symbols != than->key.control.symbols)
        return bb_popcount(kind->key.control.symbols) > bb_popcount(than->key.control.symbols);
    if (kind->pdus[BB_PRACH] && than->pdus[BB_PRACH] && kind->per_cycle[true] == than->per_cycle[true])
        return kind->job.size > than->job.size;
    return kind->per_cycle[true] > than->per_cycle[true];
}

static void count_slot(struct search *search, int side, int number, bool granted)
{
    struct bb_shape *shape = search->shape;
    struct bb_kind_key key = key_of(shape, side, number, granted);
    struct bb_kind *kind = kind_of(search, &key, number);
    shape->cycle[side][granted][number] = kind;
    if (!kind)
        return;
    kind->per_cycle[granted]++;
    shape->sides |= 1u << side;
    if (!shape->usual[kind->flow] || is_more_usual(kind, shape->usual[kind->flow]))
        shape->usual[kind->flow] = kind;
}

static void free_kinds(struct bb_kind **list)
{
    for (struct bb_kind *kind; (kind = *list);) {
        *list = kind->next;
        free(kind);
    }
}

static bool find_kinds(struct bb_shape *shape)
{
    struct search *search = calloc(1, sizeof *search);
    if (!search)
        return false;
    search->shape = shape;
    for (int number = 0; number < BB_CYCLE_SLOTS; number++)
        for (int side = 0; side < (shape->config->cell.array ? (int)BB_SIDES : BB_DIRECTIONS); side++)
            for (int granted = 0; granted < 2; granted++)
                count_slot(search, side, number, granted);
    bool found = !search->out_of_memory;
    free_kinds(&search->idle);
    free(search);
    return found;
}

static bool make_sides(struct bb_shape *shape, double time_scale)
{
    static void (*const convert[BB_SIDES])(struct bb_cell_config *) = {
        NULL, bb_cell_config_to_downlink, bb_cell_config_to_srs, bb_cell_config_to_weights};
    const struct bb_cell_config *config = shape->config;
    struct bb_cell_config *own = malloc(sizeof *own);
    if (!own)
        return false;
    shape->slot_ns = (int64_t)((double)bb_cell_slot_ns(&config->cell) * time_scale);
    for (int side = 0; side < BB_SIDES; side++) {
        *own = *config;
        if (convert[side])
            convert[side](own);
        shape->cells[side] = own->cell;
        shape->deadline_ns[side] = (int64_t)(own->deadline_us * time_scale * BB_US);
    }
    free(own);
    int64_t late_ns = (int64_t)(bb_srs_delay_us(config) * time_scale * BB_US);
    shape->deadline_ns[BB_SIDE_SRS] -= late_ns;
    shape->lead_ns[BB_SIDE_SRS] = -shape->slot_ns - late_ns;
    shape->lead_ns[BB_DOWNLINK] = (int64_t)(config->downlink.lead_us * time_scale * BB_US);
    shape->lead_ns[BB_SIDE_WEIGHTS] = (int64_t)(config->weights_lead_us * time_scale * BB_US);
    return true;
}

bool bb_shape_init(struct bb_shape *shape, const struct bb_cell_config *config, double time_scale,
                   struct bb_error *error)
{
    memset(shape, 0, sizeof *shape);
    shape->config = config;
    if (!make_sides(shape, time_scale) || !find_kinds(shape))
        return bb_fail(error, "out of memory");
    if (!shape->kinds)
        return bb_invalid(error,
                          "cell '%s' has no uplink.users, no downlink.users, no control channels and no mac, so there "
                          "is no work to plan for",
                          config->name);
    int received = 0;
    for (int number = 0; number < BB_CYCLE_SLOTS; number++)
        received += shape->cycle[BB_UPLINK][true][number] != NULL;
    /* A slot can wait no longer than its cell's buffers last. */
    shape->deadline_ns[BB_UPLINK] = bb_min64(shape->deadline_ns[BB_UPLINK],
                                             shape->slot_ns * BB_MAX_LIVE_DEPTH * BB_CYCLE_SLOTS / bb_max(received, 1));
    return true;
}

void bb_shape_free(struct bb_shape *shape)
{
    free_kinds(&shape->kinds);
}

const struct bb_kind *bb_shape_kind(const struct bb_shape *shape, int side, int64_t number, bool granted)
{
    return shape->cycle[side][granted][number % BB_CYCLE_SLOTS];
}

const struct bb_kind *bb_shape_rare_kind(const struct bb_shape *shape, enum bb_channel_id channel)
{
    const struct bb_kind *rare = NULL;
    float most = 0;
    for (const struct bb_kind *kind = shape->kinds; kind; kind = kind->next) {
        if (!kind->pdus[channel] || shape->usual[kind->flow]->pdus[channel])
            continue;
        float work = 0;
        BB_EACH_BIT (stage, bb_channels[channel]->work(kind->job.cell, &kind->plan).stages)
            work += kind->job.whole[stage].work;
        rare = work > most ? kind : rare;
        most = fmaxf(most, work);
    }
    return rare;
}

double bb_shape_rate(const struct bb_shape *shape, const struct bb_kind *kind, bool bursty)
{
    return (kind->per_cycle[true] + kind->per_cycle[!bursty]) / 2.0 / BB_CYCLE_SLOTS / (double)shape->slot_ns;
}

bool bb_shapes_are_alike(const struct bb_shape *a, const struct bb_shape *b)
{
    const struct bb_cell *own = &a->config->cell, *other = &b->config->cell;
    bool alike = own->prbs == other->prbs && own->antennas == other->antennas && own->beams == other->beams &&
                 a->cells[BB_DOWNLINK].antennas == b->cells[BB_DOWNLINK].antennas && own->array == other->array &&
                 own->fft_size == other->fft_size && own->split == other->split &&
                 own->sample_format == other->sample_format && own->compression == other->compression &&
                 own->iq_bits == other->iq_bits && own->detector == other->detector &&
                 own->max_layers == other->max_layers;
    for (enum bb_flow flow = 0; flow < BB_FLOWS; flow++) {
        const struct bb_kind *x = a->usual[flow], *y = b->usual[flow];
        alike &=
            !x || !y || (x->plan.most_layers == y->plan.most_layers && x->plan.dmrs_symbols == y->plan.dmrs_symbols);
    }
    return alike;
}

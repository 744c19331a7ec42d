#include "fronthaul/rfsim/air.h"

#include <stdlib.h>

#include "base/memory.h"
#include "propagation/noise.h"

struct path {
    struct bb_multipath *multipaths[BB_DIRECTIONS];
    bool changes_samples; /* it is more than a wire */
    int antennas;
    const struct bb_noise *noise; /* at the UE, or NULL */
};

struct bb_rfsim_air {
    struct bb_cell cells[BB_DIRECTIONS];
    const struct bb_cpu_loops *loops;
    struct path paths[BB_MAX_RFSIM_UES];
    struct bb_noise *noises[BB_MAX_RFSIM_UES], *uplink_noise;
    struct bb_random random;
    struct bb_complex *sums; /* [antenna][bb_cell_row_samples] */

    /* Of the downlink. */
    int slot_room, history;
    int64_t number;
    const char *rows;
    int16_t *sent;       /* [antenna][history + slot_room] */
    int64_t sent_number; /* the slot that it ends with */
    int16_t *heard;      /* [UE's antenna][the slot's samples] */
    int16_t *silence;    /* of a slot */
};

int64_t bb_rfsim_timestamp(const struct bb_cell *cell, int64_t number)
{
    int per_subframe = cell->scs_khz / 15;
    int64_t timestamp = number / per_subframe * cell->fft_size * cell->scs_khz;
    for (int slot = 0; slot < number % per_subframe; slot++)
        timestamp += bb_cell_slot_samples(cell, slot);
    return timestamp;
}

static bool make_noise(struct bb_rfsim_air *air, struct bb_noise **noise, double dbfs)
{
    if (isnan(dbfs) || !(*noise = malloc(sizeof **noise)))
        return isnan(dbfs);
    bb_noise_make(*noise, &air->random, 32768.0 * 32768 * pow(10, dbfs / 10));
    return true;
}

static bool make_path(struct bb_rfsim_air *air, const struct bb_cell_config *config, int place, struct bb_error *error)
{
    const struct bb_rfsim_config *rfsim = &config->fronthaul.rfsim;
    const struct bb_rfsim_ue_config *ue = &rfsim->ues[place];
    struct path *path = &air->paths[place];
    int entry = bb_min(place, bb_max(rfsim->ue_count - 1, 0));
    struct bb_multipath_options options = {!ue->channel[0],
                                           {.doppler_hz = ue->doppler_hz, .delay_ns = ue->delay_ns},
                                           ue->gain_db,
                                           .ue_antennas = ue->antennas};
    if ((!options.wired && !bb_channel_model_named(ue->channel, &options.channel.model, error)) ||
        (entry == place && !make_noise(air, &air->noises[place], ue->noise_dbfs)))
        return false;
    *path = (struct path){
        .changes_samples = !options.wired || ue->delay_ns != 0 || ue->gain_db != 0, ue->antennas, air->noises[entry]};
    /* On one carrier the channel is reciprocal. */
    bool paired = air->cells[BB_UPLINK].carrier_hz != air->cells[BB_DOWNLINK].carrier_hz;
    for (enum bb_direction direction = 0; direction < BB_DIRECTIONS; direction++) {
        struct bb_random key = {((uint64_t)rfsim->seed * BB_MAX_RFSIM_UES + (uint64_t)place) * 2 +
                                (paired && direction)};
        options.seed = bb_random_next(&key);
        if (!(path->multipaths[direction] = bb_multipath_create(&air->cells[direction], &options)))
            return false;
    }
    struct bb_multipath_reach reach = bb_multipath_reach(path->multipaths[BB_DOWNLINK]);
    air->history = bb_max(air->history, reach.before + reach.after);
    return true;
}

static bool set_up(struct bb_rfsim_air *air, const struct bb_cell_config *config, struct bb_error *error)
{
    for (int place = 0; place < BB_MAX_RFSIM_UES; place++)
        if (!make_path(air, config, place, error))
            return false;
    size_t rows = (size_t)bb_max(config->cell.antennas, BB_MAX_RFSIM_UE_ANTENNAS), room = (size_t)air->slot_room;
    return make_noise(air, &air->uplink_noise, config->fronthaul.rfsim.noise_dbfs) &&
           (air->sums = calloc(rows * bb_cell_row_samples(&config->cell), sizeof *air->sums)) &&
           (air->sent = calloc(air->cells[BB_DOWNLINK].antennas * (air->history + room), BB_RFSIM_SAMPLE_BYTES)) &&
           (air->heard = calloc(BB_MAX_RFSIM_UE_ANTENNAS * room, BB_RFSIM_SAMPLE_BYTES)) &&
           (air->silence = calloc(room, BB_RFSIM_SAMPLE_BYTES));
}

struct bb_rfsim_air *bb_rfsim_air_create(const struct bb_cell_config *config, struct bb_error *error)
{
    struct bb_rfsim_air *air = bb_memory_zeros(sizeof *air, error);
    if (!air)
        return NULL;
    *air = (struct bb_rfsim_air){{config->cell, bb_downlink_cell(config)},
                                 bb_cpu_best_loops(),
                                 .random = {~(uint64_t)config->fronthaul.rfsim.seed},
                                 .slot_room = bb_cell_slot_samples(&config->cell, 0)};
    if (set_up(air, config, error))
        return air;
    bb_error_set(error, BB_FAILED, "out of memory for the simulated channels");
    bb_rfsim_air_destroy(air);
    return NULL;
}

void bb_rfsim_air_destroy(struct bb_rfsim_air *air)
{
    if (!air)
        return;
    for (int place = 0; place < BB_MAX_RFSIM_UES; place++) {
        bb_multipath_destroy(air->paths[place].multipaths[BB_UPLINK]);
        bb_multipath_destroy(air->paths[place].multipaths[BB_DOWNLINK]);
        free(air->noises[place]);
    }
    free(air->uplink_noise);
    free(air->sums);
    free(air->sent);
    free(air->heard);
    free(air->silence);
    free(air);
}

struct bb_multipath_reach bb_rfsim_air_reach(const struct bb_rfsim_air *air, int place)
{
    return bb_multipath_reach(air->paths[place].multipaths[BB_UPLINK]);
}

static int symbol_samples(const struct bb_cell *cell, int64_t number, int symbol)
{
    return bb_cell_prefix(cell, number, symbol) + cell->fft_size;
}

/* Both directions' rows are equally long. */
static struct bb_complex *sum_of(const struct bb_rfsim_air *air, int antenna)
{
    return air->sums + (size_t)antenna * bb_cell_row_samples(&air->cells[BB_UPLINK]);
}

static void begin_sums(struct bb_rfsim_air *air, const struct bb_noise *noise, int antennas)
{
    size_t count = (size_t)(sum_of(air, antennas) - air->sums);
    if (noise)
        bb_noise_draw(noise, &air->random, air->sums, count);
    else
        memset(air->sums, 0, count * sizeof *air->sums);
}

static struct bb_sample_rows later(struct bb_sample_rows rows, int samples)
{
    rows.first += (ptrdiff_t)2 * samples;
    return rows;
}

void bb_rfsim_air_receive(struct bb_rfsim_air *air, int64_t number, unsigned places,
                          const struct bb_sample_rows ues[BB_MAX_RFSIM_UES], char *rows)
{
    const struct bb_cell *cell = &air->cells[BB_UPLINK];
    int only = bb_popcount(places) == 1 ? __builtin_ctz(places) : -1;
    bool copies = only >= 0 && !air->uplink_noise && !air->paths[only].changes_samples &&
                  ues[only].count >= air->paths[only].antennas;
    unsigned symbols = bb_cell_uplink_symbols(cell, number);
    for (int symbol = 0, start = 0; symbol < BB_SYMBOLS; start += symbol_samples(cell, number, symbol++)) {
        int samples = symbol_samples(cell, number, symbol);
        if (!(symbols >> symbol & 1))
            continue;
        if (!copies) {
            begin_sums(air, air->uplink_noise, cell->antennas);
            BB_EACH_BIT (place, places)
                bb_multipath_pass(air->paths[place].multipaths[BB_UPLINK], number, symbol, later(ues[place], start),
                                  air->sums);
        }
        for (int antenna = 0; antenna < cell->antennas; antenna++) {
            int16_t *row = (int16_t *)(rows + bb_cell_row_offset(cell, symbol, antenna));
            if (copies)
                memcpy(row, ues[only].first + 2 * (antenna % air->paths[only].antennas * ues[only].row + start),
                       (size_t)samples * BB_RFSIM_SAMPLE_BYTES);
            else
                air->loops->to_int16((const float *)sum_of(air, antenna), 2 * samples, 1, row);
        }
    }
}

/* One antenna's samples of the downlink slot in hand, where they lie. Returns how many parts that took. */
static int list_parts(const struct bb_rfsim_air *air, int antenna, struct iovec parts[BB_SYMBOLS])
{
    const struct bb_cell *cell = &air->cells[BB_DOWNLINK];
    unsigned symbols = air->rows && antenna < cell->antennas ? bb_cell_downlink_symbols(cell, air->number) : 0;
    size_t left = (size_t)bb_cell_slot_samples(cell, air->number) * BB_RFSIM_SAMPLE_BYTES;
    int count = 0;
    for (; symbols >> count & 1; left -= parts[count++].iov_len)
        parts[count] = (struct iovec){(char *)air->rows + bb_cell_row_offset(cell, count, antenna),
                                      (size_t)symbol_samples(cell, air->number, count) * BB_RFSIM_SAMPLE_BYTES};
    if (left)
        parts[count++] = (struct iovec){air->silence, left};
    return count;
}

static bool is_wire(const struct path *path)
{
    return !path->changes_samples && !path->noise;
}

void bb_rfsim_air_transmit(struct bb_rfsim_air *air, int64_t number, unsigned places, const char *rows)
{
    const struct bb_cell *cell = &air->cells[BB_DOWNLINK];
    air->number = number;
    air->rows = rows;
    bool filtered = false;
    BB_EACH_BIT (place, places)
        filtered |= !is_wire(&air->paths[place]);
    if (!filtered)
        return;
    size_t history_bytes = (size_t)air->history * BB_RFSIM_SAMPLE_BYTES;
    for (int antenna = 0; antenna < cell->antennas; antenna++) {
        int16_t *row = air->sent + (size_t)2 * antenna * (air->history + air->slot_room);
        if (air->sent_number == number - 1)
            memmove(row, row + (size_t)2 * bb_cell_slot_samples(cell, number - 1), history_bytes);
        else
            memset(row, 0, history_bytes);
        struct iovec parts[BB_SYMBOLS];
        char *next = (char *)row + history_bytes;
        for (int i = 0, count = list_parts(air, antenna, parts); i < count; i++)
            next = mempcpy(next, parts[i].iov_base, parts[i].iov_len);
    }
    air->sent_number = number;
}

/* A filter needs a few later samples, so a UE's blocks begin that much before the slots, and it adds no delay. */
static int lead_of(const struct path *path)
{
    return bb_multipath_reach(path->multipaths[BB_DOWNLINK]).after;
}

void bb_rfsim_air_hear(struct bb_rfsim_air *air, int place, struct bb_rfsim_block *block)
{
    const struct bb_cell *cell = &air->cells[BB_DOWNLINK];
    const struct path *path = &air->paths[place];
    int samples = bb_cell_slot_samples(cell, air->number);
    block->header = bb_rfsim_header_of(samples, path->antennas, bb_rfsim_timestamp(cell, air->number) - lead_of(path));
    block->count = 0;
    if (is_wire(path)) {
        for (int antenna = 0; antenna < path->antennas; antenna++)
            block->count += list_parts(air, antenna, block->parts + block->count);
        return;
    }
    struct bb_sample_rows sent = {air->sent, (size_t)(air->history + air->slot_room), cell->antennas};
    for (int symbol = 0, start = 0; symbol < BB_SYMBOLS; start += symbol_samples(cell, air->number, symbol++)) {
        begin_sums(air, path->noise, path->antennas);
        bb_multipath_pass(path->multipaths[BB_DOWNLINK], air->number, symbol,
                          later(sent, air->history - lead_of(path) + start), air->sums);
        for (int antenna = 0; antenna < path->antennas; antenna++)
            air->loops->to_int16((const float *)sum_of(air, antenna), 2 * symbol_samples(cell, air->number, symbol), 1,
                                 air->heard + (size_t)2 * (antenna * samples + start));
    }
    block->parts[block->count++] = (struct iovec){air->heard, (size_t)path->antennas * samples * BB_RFSIM_SAMPLE_BYTES};
}

void bb_rfsim_air_greet(const struct bb_rfsim_air *air, int place, int64_t number, struct bb_rfsim_block *block)
{
    const struct path *path = &air->paths[place];
    int64_t timestamp = bb_rfsim_timestamp(&air->cells[BB_DOWNLINK], number) - lead_of(path);
    *block = (struct bb_rfsim_block){bb_rfsim_header_of(1, path->antennas, timestamp),
                                     1,
                                     {{air->silence, (size_t)path->antennas * BB_RFSIM_SAMPLE_BYTES}}};
}

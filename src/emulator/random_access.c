#include "emulator/random_access.h"

#include <stdlib.h>

#include "emulator/ru_beams.h"
#include "emulator/ue_prach.h"
#include "kernels/common/cpu/matmul.h"
#include "kernels/ofdm/bfp.h"

enum { MOST_BINS = BB_PRACH_MOST_ROW_PRBS * BB_SUBCARRIERS };

struct occasion {
    struct bb_prach prach;
    int64_t number, last_slot;
    struct bb_ue_preamble preamble;
    struct bb_random channel; /* the state that it is drawn from */
};

struct bb_random_access {
    struct bb_cell cell, streams; /* the first is of the antennas; with category A both are */
    const struct bb_beam_table *table;
    const struct bb_cpu *cpu;
    struct bb_channel *channel;
    const struct bb_noise *noise;
    float gain;
    struct bb_ue_prach *ue;
    int count;
    struct occasion occasions[2 * BB_MAX_PRACHS];
    struct bb_complex *echoes; /* [tap][sample of the slot, or bin of a row]: a preamble as late as each tap makes it */
    struct bb_complex *rows;   /* what the antennas receive, laid out like the samples; and then the streams */
    struct bb_complex gains[BB_MAX_ANTENNAS][BB_MAX_TAPS];
    struct bb_complex beams[BB_MAX_STREAMS * BB_MAX_ANTENNAS];
};

struct bb_random_access *bb_random_access_create(const struct bb_cell *cell, const struct bb_beam_table *table,
                                                 const struct bb_cpu *cpu, struct bb_channel *channel,
                                                 const struct bb_noise *noise, float gain)
{
    struct bb_random_access *access = malloc(sizeof *access);
    if (!access)
        return NULL;
    size_t bytes = BB_SYMBOLS * (size_t)bb_cell_row_samples(cell) * sizeof(struct bb_complex);
    if (cell->split == BB_SPLIT_7_2)
        bytes = (size_t)MOST_BINS * sizeof(struct bb_complex);
    *access = (struct bb_random_access){bb_cell_of_antennas(cell),     *cell, table, cpu, channel, noise, gain,
                                        .ue = bb_ue_prach_create(cell)};
    access->echoes = malloc(BB_MAX_TAPS * bytes);
    access->rows = malloc((size_t)(cell->antennas + cell->array) * bytes);
    if (access->ue && access->echoes && access->rows)
        return access;
    bb_random_access_destroy(access);
    return NULL;
}

void bb_random_access_destroy(struct bb_random_access *access)
{
    if (!access)
        return;
    bb_ue_prach_destroy(access->ue);
    free(access->echoes);
    free(access->rows);
    free(access);
}

static void forget_before(struct bb_random_access *access, int64_t number)
{
    int kept = 0;
    for (int i = 0; i < access->count; i++)
        if (access->occasions[i].last_slot >= number)
            access->occasions[kept++] = access->occasions[i];
    access->count = kept;
}

/* No delay leaves the first half of a short preamble's zone or prefix, which at some settings are very narrow. */
static double draw_delay_ns(const struct bb_cell *cell, const struct bb_prach *prach, struct bb_random *random)
{
    enum { STEP_NS = 100, LONG_STEPS = 10, SHORT_STEPS = 9 };
    struct bb_prach_place place = bb_prach_place(cell, prach, 0);
    int shift = bb_prach_shift_step(prach->format, prach->restricted_set, prach->zero_correlation_zone);
    double zone = shift ? (double)shift / bb_prach_shape(prach->format)->length : 1;
    double half_ns =
        0.5e9 / bb_prach_spacing_hz(cell, prach->format) * fmin(zone, (place.body - place.start) / place.period);
    if (bb_prach_is_long(prach->format))
        return half_ns + STEP_NS * bb_random_below(random, LONG_STEPS);
    return fmin(STEP_NS * bb_random_below(random, SHORT_STEPS), half_ns);
}

void bb_random_access_begin(struct bb_random_access *access, struct bb_random *random, int64_t number,
                            const struct bb_prach *prach, int preamble)
{
    const struct bb_cell *cell = &access->cell;
    forget_before(access, number);
    if (access->count == BB_COUNT(access->occasions))
        return;
    double delay_ns = draw_delay_ns(cell, prach, random);
    access->occasions[access->count++] = (struct occasion){
        *prach,
        number,
        number + bb_prach_slots(cell, prach, number) - 1,
        {preamble, bb_ue_prach_unit_amplitude(cell, prach->format), delay_ns, bb_channel_offset_hz(access->channel)},
        {bb_random_next(random)},
    };
}

bool bb_random_access_is_open(const struct bb_random_access *access, int64_t number)
{
    bool open = false;
    for (int i = 0; i < access->count; i++)
        open |= access->occasions[i].last_slot >= number;
    return open;
}

static void make_echoes(struct bb_random_access *access, const struct occasion *occasion, int64_t number, int samples)
{
    const struct bb_delay_line *line = bb_channel_line(access->channel);
    int first = 0;
    for (int64_t earlier = occasion->number; earlier < number; earlier++)
        first += bb_cell_slot_samples(&access->cell, earlier);
    memset(access->echoes, 0, (size_t)line->taps * (size_t)samples * sizeof *access->echoes);
    for (int tap = 0; tap < line->taps; tap++) {
        struct bb_ue_preamble echo = occasion->preamble;
        echo.delay_ns += line->delay_ns[tap];
        bb_ue_prach_add(access->ue, &occasion->prach, occasion->number, &echo, first, samples,
                        access->echoes + (size_t)tap * samples);
    }
}

/* The channel has the frequency offset as a turn from symbol to symbol, but the echoes already have it from sample to
 * sample. The product takes the conjugates. */
static void find_gains(struct bb_random_access *access, int symbol, double seconds)
{
    struct bb_complex back =
        bb_cexpj((float)(2 * M_PI * remainder(bb_channel_offset_hz(access->channel) * seconds, 1)));
    for (int antenna = 0; antenna < access->cell.antennas; antenna++)
        for (int tap = 0; tap < bb_channel_line(access->channel)->taps; tap++)
            access->gains[antenna][tap] = bb_conj_mul(bb_channel_gain(access->channel, symbol, antenna, tap), back);
}

static void add_preamble(struct bb_random_access *access, const struct occasion *occasion, int64_t number)
{
    const struct bb_cell *cell = &access->cell;
    double slot_seconds = (double)bb_cell_slot_ns(cell) * 1e-9;
    double seconds = (double)(number - occasion->number) * slot_seconds;
    int samples = bb_cell_slot_samples(cell, number);
    size_t row = (size_t)bb_cell_row_samples(cell);
    struct bb_random random = occasion->channel;
    bb_channel_draw(access->channel, &random, seconds, 1);
    make_echoes(access, occasion, number, samples);
    for (int symbol = 0, first = 0; symbol < BB_SYMBOLS; symbol++) {
        int length = bb_cell_prefix(cell, number, symbol) + cell->fft_size;
        find_gains(access, symbol, seconds + symbol * slot_seconds / BB_SYMBOLS);
        access->cpu->loops->matmul(&(struct bb_matmul_job){
            .rows = cell->antennas,
            .length = length,
            .inner = bb_channel_line(access->channel)->taps,
            .a = access->gains[0],
            .a_row = BB_MAX_TAPS,
            .b = access->echoes + first,
            .b_inner = (size_t)samples,
            .out = access->rows + row * symbol * cell->antennas,
            .out_row = row,
            .add = true,
        });
        first += length;
    }
}

static void report(const struct bb_random_access *access, const struct occasion *occasion, struct bb_results *sent)
{
    const struct bb_delay_line *line = bb_channel_line(access->channel);
    int strongest = 0;
    for (int tap = 1; tap < line->taps; tap++)
        strongest = line->amplitude[tap] > line->amplitude[strongest] ? tap : strongest;
    sent->occasions++;
    if (occasion->preamble.index != BB_NO_PREAMBLE)
        sent->preambles[sent->preamble_count++] =
            (struct bb_preamble){.number = occasion->number,
                                 .symbol_start = occasion->prach.symbol_start,
                                 .prb_start = occasion->prach.prb_start,
                                 .frequency_index = occasion->prach.frequency_index,
                                 .index = occasion->preamble.index,
                                 .delay_ns = (float)(occasion->preamble.delay_ns + line->delay_ns[strongest]),
                                 .power_dbfs = NAN,
                                 .snr_db = NAN};
}

/* What follows a symbol's last sample in its row is never read, and may be anything. */
static void mix(struct bb_random_access *access, int16_t *samples)
{
    int count = 2 * bb_cell_row_samples(&access->cell);
    for (size_t row = 0; row < BB_SYMBOLS * (size_t)access->cell.antennas; row++) {
        float *values = &access->rows->re + row * count;
        int16_t *out = samples + row * count;
        for (int i = 0; i < count; i++)
            values[i] = values[i] * access->gain + (float)out[i];
        access->cpu->loops->to_int16(values, count, 1, out);
    }
}

/* A window that begins `seconds` after the occasion's slot does. The channel holds still during it. */
static void add_bins(struct bb_random_access *access, const struct occasion *occasion,
                     const struct bb_prach_section *section, double seconds)
{
    const struct bb_delay_line *line = bb_channel_line(access->channel);
    int bins = section->prbs * BB_SUBCARRIERS;
    struct bb_random random = occasion->channel;
    bb_channel_draw(access->channel, &random, seconds, 1);
    find_gains(access, 0, 0);
    for (int tap = 0; tap < line->taps; tap++) {
        struct bb_ue_preamble echo = occasion->preamble;
        echo.delay_ns += line->delay_ns[tap];
        bb_ue_prach_bins(&access->cell, &occasion->prach, occasion->number, &echo, section, seconds,
                         access->echoes + (size_t)tap * bins);
    }
    access->cpu->loops->matmul(&(struct bb_matmul_job){
        .rows = access->cell.antennas,
        .length = bins,
        .inner = line->taps,
        .a = access->gains[0],
        .a_row = BB_MAX_TAPS,
        .b = access->echoes,
        .b_inner = (size_t)bins,
        .out = access->rows,
        .out_row = (size_t)bins,
        .add = true,
    });
}

static bool may_show_in(const struct bb_cell *cell, const struct occasion *occasion,
                        const struct bb_prach_section *section, double seconds)
{
    struct bb_prach_place place = bb_prach_place(cell, &occasion->prach, occasion->number);
    double start = seconds * 1e3 * cell->scs_khz * cell->fft_size;
    int first_bin = place.first_bin - section->frequency_offset / 2;
    return occasion->preamble.index != BB_NO_PREAMBLE && occasion->number == section->number &&
           bb_prach_spacing_hz(cell, occasion->prach.format) == section->spacing_hz && start >= place.start &&
           start + place.period <= place.end + 1 && first_bin < section->prbs * BB_SUBCARRIERS &&
           first_bin + bb_prach_shape(occasion->prach.format)->length > 0;
}

void bb_random_access_receive(struct bb_random_access *access, struct bb_random *random,
                              const struct bb_prach_section *section, const struct bb_complex *beams, uint8_t *rows,
                              size_t stride)
{
    const struct bb_cell *cell = &access->cell;
    size_t bins = (size_t)section->prbs * BB_SUBCARRIERS, prb_bytes = bb_cell_prb_bytes(cell);
    for (int row = 0; row < section->repetitions; row++, rows += (size_t)section->prbs * prb_bytes) {
        double seconds = (double)section->time_offset / BB_PRACH_TICK_HZ + (double)row / section->spacing_hz;
        bb_noise_draw(access->noise, random, access->rows, (size_t)cell->antennas * bins);
        for (const struct occasion *own = access->occasions; own < access->occasions + access->count; own++)
            if (may_show_in(cell, own, section, seconds))
                add_bins(access, own, section, seconds);
        struct bb_complex *ports = access->rows + (beams ? (size_t)cell->antennas * bins : 0);
        if (beams)
            access->cpu->loops->matmul(&(struct bb_matmul_job){access->streams.antennas, (int)bins, cell->antennas,
                                                               beams, (size_t)cell->antennas, access->rows, bins, ports,
                                                               .out_row = bins});
        for (size_t port = 0; port < (size_t)access->streams.antennas; port++)
            for (size_t prb = 0; prb < (size_t)section->prbs; prb++)
                bb_prb_pack(bb_prb_format_of(cell), ports + port * bins + prb * BB_SUBCARRIERS, access->gain,
                            rows + port * stride + prb * prb_bytes);
    }
}

/* NULL with category A. */
static const struct bb_complex *beams_of(struct bb_random_access *access, const struct bb_prach *prach)
{
    const struct bb_cell *cell = &access->streams;
    bb_ru_own_beams(cell, access->table, &prach->beams, access->beams);
    for (int i = 0; i < cell->antennas * cell->array; i++)
        access->beams[i] = bb_conj(access->beams[i]);
    return cell->array ? access->beams : NULL;
}

/* A request has the occasions that begin in its slot before those that go on in it. */
static void write_rows(struct bb_random_access *access, struct bb_random *random, int64_t number, uint8_t *samples,
                       struct bb_results *sent)
{
    const struct bb_cell *cell = &access->streams;
    for (int carried = 0, prb = 0; carried < 2; carried++)
        for (const struct occasion *own = access->occasions; own < access->occasions + access->count; own++) {
            struct bb_prach_section section = bb_prach_section_of(cell, &own->prach, own->number);
            if (own->last_slot != number || (own->number < number) != carried ||
                prb + section.repetitions * section.prbs > bb_prach_room(cell))
                continue;
            if (samples)
                bb_random_access_receive(access, random, &section, beams_of(access, &own->prach),
                                         samples + bb_prach_prb_offset(cell, 0, prb),
                                         (size_t)bb_prach_room(cell) * bb_cell_prb_bytes(cell));
            report(access, own, sent);
            prb += section.repetitions * section.prbs;
        }
}

void bb_random_access_add(struct bb_random_access *access, struct bb_random *random, int64_t number, int16_t *samples,
                          struct bb_results *sent)
{
    const struct bb_cell *cell = &access->cell;
    forget_before(access, number);
    if (cell->split == BB_SPLIT_7_2) {
        write_rows(access, random, number, (uint8_t *)samples, sent);
        return;
    }
    bb_noise_draw(access->noise, random, access->rows, BB_SYMBOLS * (size_t)cell->antennas * bb_cell_row_samples(cell));
    for (const struct occasion *occasion = access->occasions; occasion < access->occasions + access->count;
         occasion++) {
        if (occasion->preamble.index != BB_NO_PREAMBLE)
            add_preamble(access, occasion, number);
        if (occasion->last_slot == number)
            report(access, occasion, sent);
    }
    mix(access, samples);
}

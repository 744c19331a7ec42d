#include "kernels/cpu/sound.h"

#include <string.h>

#include "kernels/common/sound.h"
#include "kernels/cpu/product.h"

/* Antennas take the place of subcarriers in the product, and go through the scratch a few dozen at a time. */
enum { MAX_VALUES = BB_MAX_PRBS * BB_SUBCARRIERS / 2, CHUNK = 3 * BB_SUBCARRIERS };

struct scratch {
    struct bb_complex sequence[MAX_VALUES];
    struct bb_complex values[MAX_VALUES][CHUNK];
};

_Static_assert(sizeof(struct scratch) <= BB_CPU_SCRATCH_BYTES, "scratch");

static void despread(const struct bb_work *work, const struct bb_srs_port *port, int first, int antennas,
                     struct scratch *scratch)
{
    for (int n = 0; n < bb_srs_length(port); n++) {
        int k = bb_srs_subcarrier(port, n);
        const struct bb_complex *element =
            work->grid + bb_grid_index(work->cell.antennas, k / BB_SUBCARRIERS, first, port->symbol_start) +
            k % BB_SUBCARRIERS;
        for (int i = 0; i < antennas; i++, element += BB_PRB_ELEMENTS) {
            struct bb_complex sum = element[0];
            for (int symbol = 1; symbol < port->symbols; symbol++)
                sum = bb_cadd(sum, element[symbol * BB_SUBCARRIERS]);
            scratch->values[n][i] = bb_cdot(scratch->sequence[n], sum);
        }
        memset(&scratch->values[n][antennas], 0, (size_t)(CHUNK - antennas) * sizeof *element);
    }
}

static void filter(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_srs_port *port, int antennas,
                   struct bb_complex *out)
{
    const struct scratch *scratch = cpu->scratch;
    for (int prb = 0; prb < port->prbs; prb++, out += work->cell.antennas) {
        struct bb_srs_window window = bb_srs_window_of(work->tables, port, prb);
        struct bb_complex taps[BB_SRS_TAPS], estimates[CHUNK];
        for (int i = 0; i < window.count; i++)
            taps[i] = bb_cmake(window.taps[i], 0);
        cpu->loops->project(&(struct bb_product){
            .rows = 1,
            .columns = bb_ceil_div(antennas, BB_SUBCARRIERS),
            .inner = window.count,
            .a = taps,
            .b = scratch->values[window.first],
            .b_column = BB_SUBCARRIERS,
            .b_inner = CHUNK,
            .out = estimates,
            .out_column = BB_SUBCARRIERS,
        });
        memcpy(out, estimates, (size_t)antennas * sizeof *out);
    }
}

static void normalize(const struct bb_srs_port *port, int antennas, struct bb_complex *estimates)
{
    struct bb_complex lag = {0};
    float power = 0;
    for (int i = 0, count = port->prbs * antennas; i < count; i++) {
        power += bb_cpower(estimates[i]) / (float)count;
        if (i >= antennas)
            lag = bb_cadd(lag, bb_cdot(estimates[i - antennas], estimates[i]));
    }
    for (int prb = 0; prb < port->prbs; prb++, estimates += antennas) {
        struct bb_complex factor = bb_srs_factor(port, power, lag, prb);
        for (int i = 0; i < antennas; i++)
            estimates[i] = bb_is_audible(power) ? bb_cmul(factor, estimates[i]) : bb_cmake(0, 0);
    }
}

static void sound_port(const struct bb_cpu *cpu, const struct bb_work *work, const struct bb_srs_port *port)
{
    struct scratch *scratch = cpu->scratch;
    int antennas = work->cell.antennas;
    struct bb_complex *out = work->sounded + bb_sounding_index(&work->cell, port->index, 0);
    for (int n = 0; n < bb_srs_length(port); n++)
        scratch->sequence[n] = bb_srs_value(&work->tables->low_papr, port, n);
    for (int first = 0; first < antennas; first += CHUNK) {
        despread(work, port, first, bb_min(CHUNK, antennas - first), scratch);
        filter(cpu, work, port, bb_min(CHUNK, antennas - first), out + port->prb_start * antennas + first);
    }
    normalize(port, antennas, out + port->prb_start * antennas);
    for (int prb = 0; prb < work->cell.prbs; prb++) {
        int nearest = bb_clamp(prb, port->prb_start, port->prb_start + port->prbs - 1);
        if (nearest != prb)
            memcpy(out + prb * antennas, out + nearest * antennas, (size_t)antennas * sizeof *out);
    }
}

void bb_cpu_sound(const struct bb_cpu *cpu, const struct bb_work *work, struct bb_range range)
{
    for (int i = range.first; i < range.first + range.count; i++)
        sound_port(cpu, work, &work->plan->srs[i]);
}

/* An occasion's entry in a slot's plan: where its samples are, and what the detector looks for. */
#include <string.h>

#include "kernels/prach/tables.h"
#include "phy/prach/prach.h"

/* A segment is short enough for a UE at 120 km/h to stay in phase: 200 us in FR1, and 67 us in FR2. */
static int folds_of(const struct bb_cell *cell, enum bb_prach_format format)
{
    int repetitions = bb_prach_shape(format)->repetitions;
    int folds = bb_prach_is_long(format) ? 1 : cell->scs_khz <= 30 ? cell->scs_khz / 5 : cell->scs_khz / 15;
    while (repetitions % folds)
        folds--;
    return folds;
}

static int branches_of(const struct bb_cell *cell, enum bb_prach_format format)
{
    return cell->antennas * bb_prach_shape(format)->repetitions / folds_of(cell, format);
}

static int beams_of(const struct bb_cell *cell, enum bb_prach_format format)
{
    return bb_min(branches_of(cell, format), bb_prach_is_long(format) ? BB_PRACH_LONG_BEAMS : BB_PRACH_SHORT_BEAMS);
}

int bb_prach_values(const struct bb_cell *cell, enum bb_prach_format format)
{
    return (branches_of(cell, format) + beams_of(cell, format)) *
           bb_prach_row_values(bb_prach_is_long(format) ? BB_PRACH_LONG_HALF : BB_PRACH_SHORT_HALF);
}

/* That is more than the short occasions of any configuration take. */
int bb_prach_most_values(const struct bb_cell *cell)
{
    return BB_MAX_PRACH_FDM * bb_prach_values(cell, BB_PRACH_2);
}

/* By Rice's formula, a share with the density p crosses t upwards p(t) sqrt(pi t (1 - t) / 3 L) times a chip, since the
 * sequence's spectrum is flat. The logarithm of that is concave, and Newton's method finds where it gives the chance.
 */
float bb_prach_threshold(int length, int beams, float chips)
{
    int sign;
    double log_beta = lgamma_r(beams, &sign) + lgamma_r(length - beams, &sign) - lgamma_r(length, &sign);
    float rest = (float)(log(chips * sqrt(M_PI / (3 * length)) / BB_PRACH_FALSE_ALARMS) - log_beta);
    float a = (float)beams - 0.5f, b = (float)(length - beams) - 0.5f;
    float t = ((float)beams + 5 * sqrtf((float)beams) + 10) / (float)length;
    for (int i = 0; i < 3; i++)
        t -= (a * logf(t) + b * logf(1 - t) + rest) / (a / t - b / (1 - t));
    return t;
}

static void plan_search(struct bb_planned_prach *own, const struct bb_cell *cell)
{
    const struct bb_prach *prach = &own->prach;
    int step = bb_prach_shift_step(prach->format, prach->restricted_set, prach->zero_correlation_zone);
    int period = !bb_prach_is_long(prach->format) ? 2048 : prach->format == BB_PRACH_3 ? 6144 : 24576;
    /* No cell is planned for more delay than the prefix takes. */
    int zone = step ? step : own->length, prefix = bb_prach_shape(prach->format)->prefix * own->length / period + 2;
    /* A UE near the radio may be early by its timing error, T_e of TS 38.133 7.1.2. That may take up a twelfth of the
     * zone, or what the prefix leaves of it. Every window has half a chip already. */
    double error_chips =
        (cell->scs_khz <= 60 ? 390e-9 : 115e-9) * own->length * bb_prach_spacing_hz(cell, prach->format);
    own->early = bb_min((int)ceil(error_chips - 0.5), bb_max(zone / 12, zone - prefix));
    own->reach = bb_min(zone - own->early, prefix);
    own->aliases = prach->restricted_set == BB_RESTRICTED_B ? 2 : prach->restricted_set == BB_RESTRICTED_A;
    own->most_offset = bb_prach_is_long(prach->format) ? 0.5f : 0.125f;
    /* Noise that is above the threshold where a window begins counts as half a chip more. */
    own->threshold =
        bb_prach_threshold(own->length, own->beams,
                           (float)(BB_PREAMBLES * (2 * own->aliases + 1)) * ((float)(own->early + own->reach) + 0.5f));
    /* Of a peak at an odd lag, its two neighbours have 1.11 times the power together, or 1.56 in a short format. */
    float mean = (float)own->beams / (float)own->length;
    own->gate = 2 * mean + (own->threshold - mean) * (bb_prach_is_long(prach->format) ? 0.95f : 1.4f);
    bb_prach_sequences(prach, own->sequences);
    for (int i = 0; i < BB_PREAMBLES; i++)
        if (i == 0 || own->sequences[i].inverse != own->sequences[i - 1].inverse)
            own->first_of_root[own->roots++] = (uint8_t)i;
    own->first_of_root[own->roots] = BB_PREAMBLES;
}

static void plan_samples(struct bb_planned_prach *own, const struct bb_cell *cell)
{
    const struct bb_prach *prach = &own->prach;
    struct bb_prach_place place = bb_prach_place(cell, prach, own->number);
    double on_time = place.body - 1e-6 * cell->ta_offset_ns * cell->scs_khz * cell->fft_size;
    /* The window follows UEs that are early, but must not pass the occasion's last symbol for those that are late. */
    own->window = (int)fmin(round(on_time), floor(place.body));
    own->origin = (float)((on_time - own->window) * own->length / place.period);
    own->period = place.period;
    own->first_bin = place.first_bin;
    own->symbols = bb_prach_symbols(cell, prach, own->number, prach->slots_ago);
    for (int slot = 0; slot < prach->slots_ago; slot++)
        own->window -= bb_cell_slot_samples(cell, own->number + slot);
    own->slot_samples = bb_cell_slot_samples(cell, own->number + prach->slots_ago);
    own->ends = prach->slots_ago == bb_prach_slots(cell, prach, own->number) - 1;
}

/* The radio's window begins where the prefix ends. */
static void plan_rows(struct bb_planned_prach *own, const struct bb_cell *cell, const struct bb_planned_prach *before)
{
    own->first_prb = before ? bb_prach_rows_end(before) : 0;
    own->guard = bb_prach_row_guard(cell, &own->prach);
    own->row_prbs = bb_prach_row_prbs(cell, own->prach.format);
    own->origin = (float)(-1e-9 * cell->ta_offset_ns * bb_prach_spacing_hz(cell, own->prach.format) * own->length);
}

static bool searches_alike(const struct bb_planned_prach *other, const struct bb_prach *prach)
{
    return other->ends && other->prach.format == prach->format && other->prach.root_index == prach->root_index &&
           other->prach.zero_correlation_zone == prach->zero_correlation_zone &&
           other->prach.restricted_set == prach->restricted_set;
}

/* phy/prach/parts.h gives it its pages. */
void bb_prach_plan(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_slot_request *request,
                   const struct bb_pdu *pdu)
{
    enum bb_prach_format format = pdu->prach.format;
    struct bb_planned_prach *own = bb_plan_append(plan, &plan->lists[BB_PRACH], sizeof *own);
    const struct bb_planned_prach *before = own > bb_plan_prachs(plan) ? own - 1 : NULL;
    bool is_long = bb_prach_is_long(format);
    *own = (struct bb_planned_prach){
        .prach = pdu->prach,
        .number = request->number - pdu->prach.slots_ago,
        .length = bb_prach_shape(format)->length,
        .half = is_long ? BB_PRACH_LONG_HALF : BB_PRACH_SHORT_HALF,
        .size = is_long ? BB_PRACH_LONG_SIZE : BB_PRACH_SHORT_SIZE,
        .folds = folds_of(cell, format),
        .first_value =
            !before ? 0 : before->first_value + (before->ends ? bb_prach_values(cell, before->prach.format) : 0),
        .branches = branches_of(cell, format),
        .beams = beams_of(cell, format)};
    own->segments = own->branches / cell->antennas;
    memset(own->later, BB_NO_PRACH_PAGE, sizeof own->later);
    plan_samples(own, cell);
    if (cell->split == BB_SPLIT_7_2)
        plan_rows(own, cell, before);
    size_t search = offsetof(struct bb_planned_prach, threshold);
    if (own->ends && before && searches_alike(before, &own->prach))
        memcpy((char *)own + search, (const char *)before + search, sizeof *own - search);
    else if (own->ends)
        plan_search(own, cell);
}

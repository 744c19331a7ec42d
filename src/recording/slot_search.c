#include "recording/slot_search.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "nr/air_time.h"
#include "nr/dmrs.h"
#include "recording/correlator.h"

enum {
    MOST_FRAME_SLOTS = 80,
    SWEPT_PER_SLOT = 4, /* symbols of DM-RS that a sweep looks for, in each slot of a frame */
    PROBED_GRANTS = 4,  /* of a slot */
    MOST_PROBED = 160,  /* symbols of DM-RS */
    LONGEST_SPAN = 40,  /* slots that are swept at once */
    PROBE_STEPS = BB_MOST_DELAY_STEPS,
    PROBE_DELAYS = PROBE_STEPS / 4,
};

/* Significance is the logarithm of how unlikely a correlation is without the pilots. A probe tries some hundred delays,
 * and a sweep up to a million. */
static const float PROBE_FINDS = 18, SWEEP_FINDS = 28, PLENTY = 200;

struct bb_slot_search {
    const struct bb_cell *cell;
    const struct bb_expected_grants *expected;
    const struct bb_sample_source *source;
    struct bb_correlator *correlator;
    int lead; /* samples by which a user who is on time is early */
    struct bb_grant grants[BB_MAX_USERS];

    /* A probe follows one timing through the slots. */
    struct bb_pilots probed[MOST_PROBED];
    int probed_count;

    /* A sweep sums, for every timing in a frame, the correlations and their shapes. */
    struct bb_pilots swept[MOST_FRAME_SLOTS * SWEPT_PER_SLOT];
    int swept_count, most_pilots, steps, timings;
    float *sums, *shapes;
    int64_t effort_limit;
};

struct profile {
    float sums[PROBE_DELAYS], shape;
    int most_pilots;
};

/* By the Chernoff bound of the gamma distribution. */
static float significance(float sum, float shape)
{
    return shape > 0 && sum > shape ? sum - shape - shape * logf(sum / shape) : 0;
}

/* A correlation cannot exceed its number of pilots, so with few of them the beta distribution says more. QPSK pilots
 * match by chance with a probability of a quarter each, which is the limit of that. */
static float bounded_significance(float sum, float shape, int pilots)
{
    float most = (float)pilots, mean = shape > 0 ? fminf(sum / shape, 0.75f * most) : 0;
    return mean > 1 ? -shape * (logf(mean) + (most - 1) * logf((most - mean) / (most - 1))) : 0;
}

static float peak_of(const struct profile *profile)
{
    float peak = 0;
    for (int i = 0; i < PROBE_DELAYS; i++)
        peak = fmaxf(peak, profile->sums[i]);
    return peak;
}

static float strength_of(const struct profile *profile)
{
    return bounded_significance(peak_of(profile), profile->shape, profile->most_pilots);
}

static void add_match(struct bb_slot_search *s, const struct bb_pilots *pilots, struct profile *profile)
{
    float powers[PROBE_DELAYS], shape = bb_correlator_match(s->correlator, pilots, PROBE_STEPS, powers);
    profile->shape += shape;
    profile->most_pilots = bb_max(profile->most_pilots, bb_pilot_count(&pilots->band));
    for (int i = 0; shape > 0 && i < PROBE_DELAYS; i++)
        profile->sums[i] += powers[i];
}

/* Of the probed pilots from `first` on. False if the samples end before them. */
static bool correlate(struct bb_slot_search *s, int first, int64_t position, bool both_ports, struct profile *profile)
{
    for (struct bb_pilots *pilots = s->probed + first; pilots < s->probed + s->probed_count; pilots++) {
        if ((pilots == s->probed + first || pilots[-1].body != pilots->body) &&
            !bb_correlator_take(s->correlator, s->source, pilots->body - s->lead - position))
            return false;
        for (int port = 0; port <= both_ports; port++) {
            add_match(s, pilots, profile);
            if (both_ports)
                bb_pilots_flip(pilots);
        }
    }
    return true;
}

/* As bb_expected_next, without the grants that have transform precoding. Their DM-RS may be the same in every slot. */
static int64_t take_grants(struct bb_slot_search *s, int64_t from, int64_t until, int *count)
{
    int all = 0;
    int64_t number = bb_expected_next(s->expected, s->cell, from, until, s->grants, &all);
    *count = 0;
    for (int i = 0; i < all; i++)
        if (!s->grants[i].transform_precoding)
            s->grants[(*count)++] = s->grants[i];
    return number;
}

/* Slots take turns among many users, since some may be silent. Symbols at the ends are left out, so that timings a
 * symbol either way can be held against this one. */
static void add_probed(struct bb_slot_search *s, int64_t number, int count, int64_t position)
{
    int size = s->cell->fft_size;
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++) {
        int64_t body = bb_air_body(s->cell, number, symbol) - s->lead - position;
        for (int i = 0; i < bb_min(count, PROBED_GRANTS) && s->probed_count < MOST_PROBED; i++) {
            const struct bb_grant *grant = &s->grants[(number * PROBED_GRANTS + i) % count];
            if (bb_dmrs_symbols(grant) >> symbol & 1 && body >= size + size / 4 &&
                body + 2 * size + size / 4 <= s->source->count)
                bb_pilots_of(&s->probed[s->probed_count++], s->cell, grant, number, symbol);
        }
    }
}

/* Correlates the slots of some samples, until it is `enough`. */
static struct profile probe(struct bb_slot_search *s, int64_t position, int64_t first, int64_t end, float enough)
{
    struct profile profile = {0};
    int64_t until = bb_air_slot_at(s->cell, position + bb_min64(end, s->source->count)) + 1;
    s->probed_count = 0;
    for (int64_t number = bb_air_slot_at(s->cell, position + first);
         s->probed_count < MOST_PROBED && strength_of(&profile) < enough; number++) {
        int count, before = s->probed_count;
        if ((number = take_grants(s, number, until, &count)) >= until)
            break;
        add_probed(s, number, count, position);
        if (!correlate(s, before, position, false, &profile)) {
            s->probed_count = before;
            break;
        }
    }
    return profile;
}

static bool has_type(const struct bb_slot_search *s, int type)
{
    for (int i = 0; i < s->probed_count; i++)
        if (s->probed[i].band.type == type)
            return true;
    return false;
}

/* Of a peak, in samples. It lies between the delay steps. */
static int delay_at(const struct bb_slot_search *s, const struct profile *profile, int step)
{
    const float *sum = profile->sums + step;
    float curve = step > 0 && step + 1 < PROBE_DELAYS ? 2 * sum[0] - sum[-1] - sum[1] : 0;
    int whole = step - PROBE_DELAYS / 2;
    float steps = (float)whole + (curve > 0 ? (sum[1] - sum[-1]) / (2 * curve) : 0);
    return (int)lroundf(steps * (float)s->cell->fft_size / PROBE_STEPS);
}

/* Of the path near the middle, over the noise. Unlike a peak, it is the same for a path between two delay steps. */
static float path_power(const struct profile *profile)
{
    enum { REACH = PROBE_DELAYS / 8 };
    float most = 0;
    for (const float *sum = profile->sums + PROBE_DELAYS / 2 - REACH; sum <= profile->sums + PROBE_DELAYS / 2 + REACH;
         sum++)
        most = fmaxf(most, sum[-1] + sum[0] + sum[1]);
    return profile->shape > 0 ? most / profile->shape - 3 : 0;
}

/* Pilots that are not on every subcarrier also correlate a quarter or a sixth of the FFT's length off, though less,
 * since the window then holds part of another symbol. There one port looks like its neighbour, so both are summed. */
static int64_t resolve_aliases(struct bb_slot_search *s, int64_t position, int64_t favoured, float handicap)
{
    int size = s->cell->fft_size;
    float best = 0;
    int64_t best_position = position;
    for (int twelfths = -12; twelfths <= 12; twelfths++) {
        int64_t tried = position + twelfths * size / 12;
        struct profile profile = {0};
        if (!((twelfths % 3 == 0 && has_type(s, 1)) || (twelfths % 2 == 0 && has_type(s, 2))) ||
            !correlate(s, 0, tried, true, &profile))
            continue;
        float power = path_power(&profile) * (llabs(tried - favoured) <= bb_air_prefix(s->cell) ? handicap : 1);
        if (power > best) {
            best = power;
            best_position = tried;
        }
    }
    return best_position;
}

/* From the profile of the pilots that were probed. `position` moves to an alias only if that is stronger by the
 * factor `handicap`. */
static void refine(struct bb_slot_search *s, const struct profile *probed, int64_t position, float handicap,
                   struct bb_slot_timing *timing)
{
    int strongest = 0;
    for (int i = 0; i < PROBE_DELAYS; i++)
        strongest = probed->sums[i] > probed->sums[strongest] ? i : strongest;
    position = resolve_aliases(s, position - delay_at(s, probed, strongest), position, handicap);

    /* Other paths are looked for up to half way to the aliases, and above the sidelobes, which are at -13 dB. */
    struct profile profile = {0};
    correlate(s, 0, position, false, &profile);
    int middle = PROBE_DELAYS / 2, reach = has_type(s, 2) ? PROBE_STEPS / 12 : middle - 2, paths = 0, earliest = 0;
    const float *sums = profile.sums, peak = peak_of(&profile);
    float least = fminf(peak, profile.shape + fmaxf((peak - profile.shape) / 8, 5 * sqrtf(profile.shape) + 8));
    for (int i = middle - reach; i <= middle + reach; i++)
        if (sums[i] >= least && sums[i] > sums[i - 1] && sums[i] >= sums[i + 1]) {
            earliest = paths++ ? earliest : delay_at(s, &profile, i);
            timing->spread = delay_at(s, &profile, i) - earliest;
        }
    timing->position = position - earliest;
}

bool bb_slot_search_near(struct bb_slot_search *s, const struct bb_sample_source *source, int64_t position,
                         struct bb_slot_timing *timing)
{
    s->source = source;
    *timing = (struct bb_slot_timing){0};
    struct profile profile = probe(s, position, 0, source->count, PLENTY);
    if (strength_of(&profile) < PROBE_FINDS)
        return false;
    timing->faint = strength_of(&profile) < 2 * PROBE_FINDS;
    /* Noise must not move a timing that was right. */
    refine(s, &profile, position, 1 + 8 / strength_of(&profile), timing);
    return true;
}

bool bb_slot_search_prefixes(struct bb_slot_search *s, const struct bb_sample_source *source, int64_t position,
                             int *delay)
{
    enum { SLOTS = 8 };
    int64_t start, half_subframe = bb_air_subframe(s->cell) / 2, symbol = s->cell->fft_size + bb_air_prefix(s->cell);
    if (!bb_correlator_find_prefixes(s->correlator, source, 0, SLOTS * bb_cell_slot_samples(s->cell, 1), &start))
        return false;
    *delay = (int)((position + start + symbol / 2) % half_subframe % symbol - symbol / 2);
    return true;
}

static bool is_swept(const struct bb_slot_search *s, const struct bb_pilots *pilots)
{
    for (const struct bb_pilots *other = s->swept; other < pilots; other++)
        if (other->seed == pilots->seed && other->band.cdm_group == pilots->band.cdm_group &&
            other->port % 2 == pilots->port % 2 && other->band.prb_start < pilots->band.prb_start + pilots->band.prbs &&
            pilots->band.prb_start < other->band.prb_start + other->band.prbs)
            return true;
    return false;
}

/* Takes the first and the last DM-RS of a few grants, from the first slots of each place in a frame that have any. */
static void choose_swept(struct bb_slot_search *s, int64_t from)
{
    int per_frame = bb_cell_slots_per_frame(s->cell), taken[MOST_FRAME_SLOTS] = {0}, widest = 0, count;
    s->swept_count = s->most_pilots = 0;
    for (int64_t number = from, slots = 0; slots < 2 * per_frame; number++, slots++) {
        if ((number = take_grants(s, number, INT64_MAX, &count)) == INT64_MAX)
            break;
        int *in_slot = &taken[number % per_frame];
        for (int i = 0; i < 2 * count && *in_slot < SWEPT_PER_SLOT; i++) {
            const struct bb_grant *grant = &s->grants[(number * SWEPT_PER_SLOT / 2 + i / 2) % count];
            unsigned symbols = bb_dmrs_symbols(grant);
            struct bb_pilots *pilots = &s->swept[s->swept_count];
            bb_pilots_of(pilots, s->cell, grant, number, i % 2 ? 31 - __builtin_clz(symbols) : __builtin_ctz(symbols));
            if (is_swept(s, pilots))
                continue;
            widest = bb_max(widest, pilots->band.prbs * BB_SUBCARRIERS);
            s->most_pilots = bb_max(s->most_pilots, bb_pilot_count(&pilots->band));
            s->swept_count++;
            ++*in_slot;
        }
    }
    for (s->steps = BB_LEAST_DELAY_STEPS; 3 * s->steps < 4 * widest;)
        s->steps *= 2;
    s->timings = (int)(bb_air_frame(s->cell) * s->steps / s->cell->fft_size);
}

static bool has_effort(const struct bb_slot_search *s)
{
    return bb_correlator_effort(s->correlator) < s->effort_limit;
}

/* Holds one symbol against all the swept pilots. False if the samples or the effort are at an end. */
static bool sweep_symbol(struct bb_slot_search *s, int64_t body)
{
    if (!has_effort(s) || !bb_correlator_take(s->correlator, s->source, body))
        return false;
    int64_t frame = bb_air_frame(s->cell), size = s->cell->fft_size;
    for (const struct bb_pilots *pilots = s->swept; pilots < s->swept + s->swept_count; pilots++) {
        float powers[PROBE_DELAYS], shape = bb_correlator_match(s->correlator, pilots, s->steps, powers);
        int64_t position = ((pilots->body - s->lead - body) % frame + frame) % frame;
        int timing = (int)(((position * s->steps + size / 2) / size + s->steps / 8) % s->timings);
        for (int i = 0; shape > 0 && i < s->steps / 4; i++, timing = (timing ? timing : s->timings) - 1) {
            s->sums[timing] += powers[i];
            s->shapes[timing] += shape;
        }
    }
    return true;
}

/* The best timing that is more than a symbol from `avoided`, unless that is negative. */
static int best_timing(const struct bb_slot_search *s, int avoided, float *best)
{
    int found = 0;
    *best = 0;
    for (int i = 0; i < s->timings; i++) {
        float excess = s->sums[i] - s->shapes[i];
        if (excess <= *best || excess * excess <= 2 * s->shapes[i] * *best) /* both bound the significance */
            continue;
        int distance = abs(i - avoided);
        float own = significance(s->sums[i], s->shapes[i]);
        if (own > *best && (avoided < 0 || 2 * bb_min(distance, s->timings - distance) > 3 * s->steps)) {
            *best = own;
            found = i;
        }
    }
    *best = *best > 0 ? bounded_significance(s->sums[found], s->shapes[found], s->most_pilots) : 0;
    return found;
}

/* `half_subframe` is a sample at which one begins; or negative, for a window at every quarter of the FFT's length.
 * `*position` is then known but for whole frames. */
static bool sweep(struct bb_slot_search *s, int64_t first, int64_t end, int64_t half_subframe, int64_t *position)
{
    const struct bb_cell *cell = s->cell;
    int64_t lowest = bb_max64(first, cell->fft_size / 8), shift = bb_air_subframe(cell) - half_subframe;
    memset(s->sums, 0, (size_t)s->timings * sizeof *s->sums);
    memset(s->shapes, 0, (size_t)s->timings * sizeof *s->shapes);
    for (int64_t i = half_subframe < 0 ? 0 : BB_SYMBOLS * bb_air_slot_at(cell, first + shift);; i++) {
        int64_t body = half_subframe < 0 ? lowest + i * cell->fft_size / 4
                                         : bb_air_body(cell, i / BB_SYMBOLS, (int)(i % BB_SYMBOLS)) - shift;
        if (body >= end || (body >= lowest && !sweep_symbol(s, body)))
            break;
    }
    float best, second;
    int timing = best_timing(s, -1, &best);
    s->effort_limit -= 4 * (int64_t)s->timings;
    *position = (int64_t)timing * cell->fft_size / s->steps;
    if (best < SWEEP_FINDS)
        return false;
    best_timing(s, timing, &second);
    return best > 1.75f * second;
}

struct span {
    int64_t first, end;
};

/* A strong signal shows in the first slots. Longer spans find a weaker one, and later ones get past silence. */
static struct span span_of(const struct bb_cell *cell, int index)
{
    int64_t slot = bb_air_frame(cell) / bb_cell_slots_per_frame(cell), longest = LONGEST_SPAN * slot;
    return index < 2 ? (struct span){0, (index ? 8 : 2) * slot}
                     : (struct span){(index - 2) * longest, (index - 1) * longest};
}

/* Whether a span has samples that the one before it lacked. */
static bool goes_on(struct bb_slot_search *s, int index)
{
    int64_t known = index ? span_of(s->cell, index - 1).end : s->cell->fft_size;
    return has_effort(s) && bb_correlator_take(s->correlator, s->source, known);
}

/* The first third of the effort goes to symbols that their prefixes show, which is quick. The prefixes of a weak or a
 * narrow signal are lost in the noise of the whole band, so the rest goes to windows at any time. */
static enum bb_search_result sweep_spans(struct bb_slot_search *s, int64_t effort, int64_t *position, struct span *span,
                                         int64_t *searched)
{
    int64_t signal = bb_correlator_signal(s->correlator), start;
    int with_prefixes = 0, spans = 0;
    for (int blind = 0; blind < 2; blind++) {
        s->effort_limit = bb_correlator_effort(s->correlator) + effort * (blind + 1) / 3;
        for (int i = 0; goes_on(s, i); i++) {
            *span = span_of(s->cell, i);
            *searched = bb_max64(*searched, bb_min64(span->end, s->source->count));
            bool timed =
                !blind && bb_correlator_find_prefixes(s->correlator, s->source, span->first, span->end, &start);
            with_prefixes += timed;
            spans += !blind;
            if ((blind || timed) && sweep(s, span->first, span->end, blind ? -1 : start, position))
                return BB_SEARCH_FOUND;
        }
    }
    if (bb_correlator_signal(s->correlator) == signal)
        return BB_SEARCH_SILENCE;
    return 4 * with_prefixes > spans ? BB_SEARCH_NO_DMRS : BB_SEARCH_NO_SYMBOLS; /* noise passes now and then */
}

/* The positions to choose among, by preference; INT64_MAX after the last. */
static int64_t next_frame(struct bb_slot_search *s, int64_t first, int index, bool any_frame, struct span span)
{
    const struct bb_cell *cell = s->cell;
    int64_t frame = bb_air_frame(cell), position = first + index * frame;
    int count, period = bb_max((int)strlen(cell->tdd_pattern), 1);
    if (!s->expected->list)
        return index == 0 || (index == 1 && bb_cell_slots_per_frame(cell) % period) ? position : INT64_MAX;
    if (!any_frame)
        return index < 2 ? position : index == 2 ? first - frame : INT64_MAX;
    int64_t from = bb_air_slot_at(cell, position + span.first);
    return has_effort(s) && bb_expected_next(s->expected, cell, from, INT64_MAX, s->grants, &count) != INT64_MAX
               ? position
               : INT64_MAX;
}

/* Only the TDD pattern and the grants tell frames apart. */
static int64_t choose_frame(struct bb_slot_search *s, int64_t first, bool any_frame, struct span span, bool *guessed)
{
    const float margin = 1.25f;
    int64_t chosen = first, position;
    float best = 0;
    if (next_frame(s, first, 1, any_frame, span) == INT64_MAX)
        return first;
    span.end = bb_max64(span.end, span.first + 2 * bb_air_frame(s->cell));
    for (int i = 0; (position = next_frame(s, first, i, any_frame, span)) != INT64_MAX; i++) {
        struct profile profile = probe(s, position, span.first, span.end, INFINITY);
        float excess = strength_of(&profile) > PROBE_FINDS ? peak_of(&profile) - profile.shape : 0;
        if (excess > margin * best) {
            best = excess;
            chosen = position;
            *guessed = false;
        } else if (margin * excess > best) {
            *guessed = any_frame && s->expected->list;
        }
    }
    return chosen;
}

enum bb_search_result bb_slot_search_all(struct bb_slot_search *s, const struct bb_sample_source *source,
                                         int64_t position, bool any_frame, int64_t effort,
                                         struct bb_slot_timing *timing)
{
    const struct bb_cell *cell = s->cell;
    int64_t frame = bb_air_frame(cell), found;
    struct span span;
    s->source = source;
    *timing = (struct bb_slot_timing){0};
    choose_swept(s, bb_air_slot_at(cell, any_frame ? position : position - frame / 2));
    if (!s->swept_count)
        return BB_SEARCH_NO_GRANTS;
    enum bb_search_result result = sweep_spans(s, effort, &found, &span, &timing->searched);
    if (result != BB_SEARCH_FOUND)
        return result;
    int64_t near = position;
    if (any_frame && s->expected->list) /* the span may end at the list's first grant, or anywhere after it */
        near = bb_max64(position - span.end, -frame / 2) + frame / 2 - span_of(cell, 0).end / 2;
    else if (any_frame) /* the first whole slot is in the position's frame */
        near = position + frame / 2 - span_of(cell, 0).end / 2 + bb_air_prefix(cell);
    s->effort_limit = bb_correlator_effort(s->correlator) + effort;
    found = choose_frame(s, bb_air_nearest(cell, found, near), any_frame, span, &timing->frame_guessed);
    struct profile profile = probe(s, found, span.first, span.end, 2 * PLENTY);
    if (strength_of(&profile) < PROBE_FINDS / 2)
        return BB_SEARCH_NO_DMRS;
    refine(s, &profile, found, 1, timing);
    return BB_SEARCH_FOUND;
}

struct bb_slot_search *bb_slot_search_create(const struct bb_cell *cell, const struct bb_expected_grants *expected,
                                             struct bb_error *error)
{
    struct bb_slot_search *s = bb_memory_zeros(sizeof *s, error);
    if (!s)
        return NULL;
    s->cell = cell;
    s->expected = expected;
    s->lead = bb_cell_window_advance(cell) - (int)lround(cell->fft_advance * bb_air_prefix(cell));
    size_t bytes = (size_t)(bb_air_frame(cell) / cell->fft_size) * BB_MOST_DELAY_STEPS * sizeof *s->sums;
    if ((s->correlator = bb_correlator_create(cell, error)) && (s->sums = bb_memory_zeros(bytes, error)) &&
        (s->shapes = bb_memory_zeros(bytes, error)))
        return s;
    bb_slot_search_destroy(s);
    return NULL;
}

void bb_slot_search_destroy(struct bb_slot_search *s)
{
    if (!s)
        return;
    bb_correlator_destroy(s->correlator);
    free(s->sums);
    free(s->shapes);
    free(s);
}

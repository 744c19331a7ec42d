/* An occasion's roots and cyclic shifts (TS 38.211 6.3.3.1). */
#include "nr/prach.h"

enum { L = BB_PRACH_LONG };

/* Tables 6.3.3.1-3 and 6.3.3.1-4. Each odd index has the conjugate of the root before it. */
static int root_of(int length, int index)
{
    static const int16_t long_roots[(L - 1) / 2] = {
        129, 140, 120, 210, 168, 84,  105, 93,  70,  60,  2,   1,   56,  112, 148, 80,  42,  40,  35,  73,  146,
        31,  28,  30,  27,  29,  24,  48,  68,  74,  178, 136, 86,  78,  43,  39,  20,  21,  95,  202, 190, 181,
        137, 125, 151, 217, 128, 142, 122, 203, 118, 110, 89,  103, 61,  55,  15,  14,  12,  23,  34,  37,  46,
        207, 179, 145, 130, 223, 228, 227, 132, 133, 143, 135, 161, 201, 173, 106, 83,  91,  66,  53,  10,  9,
        7,   8,   16,  47,  64,  57,  104, 101, 108, 208, 184, 197, 191, 121, 141, 149, 216, 218, 152, 144, 134,
        138, 199, 162, 176, 119, 158, 164, 174, 171, 170, 87,  169, 88,  107, 81,  82,  100, 98,  71,  59,  65,
        50,  49,  26,  17,  13,  6,   5,   33,  51,  75,  99,  96,  97,  166, 172, 175, 187, 163, 185, 200, 114,
        189, 115, 194, 195, 192, 182, 157, 156, 211, 154, 123, 139, 212, 153, 213, 215, 150, 225, 224, 221, 220,
        127, 147, 124, 193, 205, 206, 116, 160, 186, 167, 79,  85,  77,  92,  58,  62,  69,  54,  36,  32,  25,
        18,  11,  4,   3,   19,  22,  41,  38,  44,  52,  45,  63,  67,  72,  76,  94,  102, 90,  109, 165, 111,
        209, 204, 117, 188, 159, 198, 113, 183, 180, 177, 196, 155, 214, 126, 131, 219, 222, 226, 230, 232, 262,
        252, 418, 416, 413, 411, 376, 395, 283, 285, 379, 390, 363, 384, 388, 386, 361, 387, 360, 310, 354, 328,
        315, 337, 349, 335, 324, 323, 320, 334, 359, 295, 385, 292, 291, 381, 399, 380, 397, 369, 377, 410, 407,
        281, 414, 247, 277, 271, 272, 264, 259, 237, 239, 244, 243, 275, 278, 250, 246, 417, 248, 394, 393, 370,
        365, 300, 299, 364, 362, 298, 312, 313, 314, 353, 352, 343, 327, 350, 326, 319, 332, 333, 348, 347, 322,
        330, 338, 341, 340, 342, 301, 366, 401, 371, 408, 375, 249, 269, 238, 234, 257, 273, 255, 254, 245, 251,
        412, 372, 282, 403, 396, 392, 391, 382, 389, 294, 297, 311, 344, 345, 318, 331, 325, 321, 346, 339, 351,
        306, 289, 400, 378, 374, 415, 270, 241, 231, 260, 268, 276, 409, 398, 290, 304, 308, 358, 316, 293, 288,
        284, 368, 253, 256, 263, 242, 274, 402, 383, 357, 329, 317, 307, 286, 287, 266, 261, 236, 303, 356, 355,
        405, 404, 406, 235, 267, 302, 309, 265, 233, 367, 296, 336, 305, 373, 280, 279, 419, 240, 258, 229};
    int root = length == L ? long_roots[index / 2] : index / 2 + 1;
    return index % 2 ? length - root : root;
}

/* By Euclid's algorithm. */
static int inverse_of(int root, int length)
{
    int factor = 0, next_factor = 1;
    for (int rest = length, next_rest = root; next_rest;) {
        int times = rest / next_rest, new_rest = rest - times * next_rest, new_factor = factor - times * next_factor;
        rest = next_rest;
        next_rest = new_rest;
        factor = next_factor;
        next_factor = new_factor;
    }
    return factor < 0 ? factor + length : factor;
}

/* A root's shifts are in runs that step by N_CS. Whole groups come first, then the part of one, and in set B up to two
 * runs elsewhere. All zeros is none. */
struct shifts {
    int per_group, group_step, groups; /* n_shift, d_start and n_group */
    int more;                          /* n_shift with a bar */
    int extra_start[2], extra[2];      /* d_start and n_shift with two bars, and with three */
};

/* Each group takes `room` for its shifts, and `gap` for their aliases. */
static struct shifts groups_in(int span, int room, int gap, int step)
{
    struct shifts shifts = {.per_group = room / step, .group_step = gap + room / step * step};
    shifts.groups = span / shifts.group_step;
    return shifts;
}

/* How many shifts fit in what the whole groups leave of a span. */
static int left_of(int span, struct shifts shifts, int step)
{
    return bb_max(span - shifts.groups * shifts.group_step, 0) / step;
}

/* All of set A, where a shift has 2 aliases, and the first two ranges of set B, where it has 4. `d` is d_u. */
static struct shifts first_ranges(int d, int aliases, int step)
{
    struct shifts shifts = {0};
    if (d >= step && (aliases + 1) * d < L) {
        shifts = groups_in(L, d, aliases * d, step);
        shifts.more = left_of(L - aliases * d, shifts, step);
    } else if ((aliases + 1) * d >= L && aliases * d <= L - step) {
        shifts = groups_in(d, L - aliases * d, L - aliases * d, step);
        shifts.more = bb_min(left_of(d, shifts, step), shifts.per_group);
    }
    return shifts;
}

static struct shifts set_b(int d, int step)
{
    struct shifts shifts = first_ranges(d, 4, step);
    if (4 * d >= L + step && 7 * d < 2 * L) {
        shifts = groups_in(d, 4 * d - L, 4 * d - L, step);
        shifts.more = left_of(L - 3 * d, shifts, step);
        int used = shifts.groups * shifts.group_step, rest = 4 * d - L - shifts.more * step;
        shifts.extra_start[0] = L - 3 * d + used + shifts.more * step;
        shifts.extra[0] = bb_min(d - used, rest) / step;
        shifts.extra_start[1] = L - 2 * d + used + shifts.extra[0] * step;
        shifts.extra[1] = (shifts.more ? rest : d - used) / step - shifts.extra[0];
    } else if (7 * d >= 2 * L && 3 * d <= L - step) {
        shifts = groups_in(d, L - 3 * d, L - 3 * d, step);
        shifts.more = left_of(4 * d - L, shifts, step);
        int used = shifts.groups * shifts.group_step;
        shifts.extra_start[0] = d + used + shifts.more * step;
        shifts.extra[0] = bb_min(d - used, L - 3 * d - shifts.more * step) / step;
    } else if (3 * d >= L + step && 5 * d < 2 * L) {
        shifts = groups_in(d, 3 * d - L, 3 * d - L, step);
        shifts.more = left_of(L - 2 * d, shifts, step);
    } else if (5 * d >= 2 * L && 2 * d <= L - step) {
        shifts = groups_in(L - d, L - 2 * d, 2 * (L - 2 * d), step);
        shifts.more = left_of(3 * d - L, shifts, step);
    }
    return shifts;
}

static struct shifts shifts_of(enum bb_restricted_set set, int length, int inverse, int step)
{
    int d = bb_min(inverse, length - inverse);
    if (set == BB_UNRESTRICTED || step <= 0)
        return (struct shifts){.more = step > 0 ? length / step : 1};
    return set == BB_RESTRICTED_A ? first_ranges(d, 2, step) : set_b(d, step);
}

/* Returns how many sequences there then are. */
static int add_run(struct bb_prach_sequence *sequences, int count, int inverse, int first, int shifts, int step)
{
    for (int i = 0; i < shifts && count < BB_PREAMBLES; i++)
        sequences[count++] = (struct bb_prach_sequence){(int16_t)inverse, (int16_t)(first + i * step)};
    return count;
}

void bb_prach_sequences(const struct bb_prach *prach, struct bb_prach_sequence sequences[BB_PREAMBLES])
{
    int length = bb_prach_shape(prach->format)->length;
    int step = bb_prach_shift_step(prach->format, prach->restricted_set, prach->zero_correlation_zone);
    for (int index = prach->root_index, count = 0, inverse = 0; count < BB_PREAMBLES;
         index = (index + 1) % (length - 1)) {
        inverse = index % 2 && inverse ? length - inverse : inverse_of(root_of(length, index), length);
        struct shifts shifts = shifts_of(prach->restricted_set, length, inverse, step);
        for (int group = 0; group <= shifts.groups; group++)
            count = add_run(sequences, count, inverse, group * shifts.group_step,
                            group < shifts.groups ? shifts.per_group : shifts.more, step);
        for (int i = 0; i < 2; i++)
            count = add_run(sequences, count, inverse, shifts.extra_start[i], shifts.extra[i], step);
    }
}

/* A PRACH occasion with split 7.2, where the radio takes the transforms: what the radio is asked for, and where its
 * answer lies in memory. Plain data and pure functions.
 *
 * The radio sends a row for each antenna and repetition: PRBs at the PRACH's own spacing, from the lower edge of the
 * occasion's first PRB. The rows of the occasions that end in a slot follow its samples, as [antenna][occasion]
 * [repetition][PRB], with the occasions in the order of the slot's request. */
#ifndef BB_NR_PRACH_SECTION_H
#define BB_NR_PRACH_SECTION_H

#include "nr/prach.h"

enum {
    BB_PRACH_SHORT_ROW_PRBS = 12,
    BB_PRACH_MOST_ROW_PRBS = 96,
    BB_PRACH_TICK_HZ = 30720000, /* the unit of timeOffset */
};

/* filterIndex. */
enum bb_prach_filter { BB_FILTER_1250_HZ = 1, BB_FILTER_5000_HZ, BB_FILTER_SHORT };

/* The values of O-RAN's section type 3. */
struct bb_prach_section {
    int64_t number; /* of the slot in which the occasion begins. All its messages name that one */
    int id;         /* modulo BB_MAX_PRACH_FDM, it is the occasion's frequency_index */
    enum bb_prach_filter filter;
    int symbol; /* that the first repetition is labelled with */
    int repetitions, prbs;
    int spacing_hz;
    int time_offset;      /* from the slot's start to the end of the prefix */
    int frequency_offset; /* from the carrier's centre to the row's lower edge, in half subcarriers */
};

/* Some occasions, with the slot in which each began given by `slots_ago`. */
struct bb_prach_list {
    int64_t number;
    int count;
    struct bb_prach occasions[BB_MAX_PRACHS + 3 * BB_MAX_PRACH_FDM];
};

BB_INLINE bool bb_cell_has_prach_rows(const struct bb_cell *cell)
{
    return cell->split == BB_SPLIT_7_2 && bb_cell_takes_prach(cell);
}

/* Of a long format. At 60 kHz, 1.25 kHz takes two of the carrier's PRBs. */
BB_INLINE int bb_prach_longest_row(const struct bb_cell *cell)
{
    return cell->scs_khz == 60 ? BB_PRACH_MOST_ROW_PRBS : 72;
}

/* The PRBs that an antenna has room for: eight occasions of four long rows. */
BB_INLINE int bb_prach_room(const struct bb_cell *cell)
{
    return bb_cell_has_prach_rows(cell) ? BB_MAX_PRACH_FDM * 4 * bb_prach_longest_row(cell) : 0;
}

/* In bytes, from the slot's samples. */
BB_INLINE size_t bb_prach_prb_offset(const struct bb_cell *cell, int antenna, int prb)
{
    return bb_cell_row_offset(cell, BB_SYMBOLS, 0) +
           ((size_t)antenna * bb_prach_room(cell) + prb) * bb_cell_prb_bytes(cell);
}

/* Of a slot's samples and any rows. */
BB_INLINE size_t bb_cell_slot_bytes(const struct bb_cell *cell)
{
    return bb_prach_prb_offset(cell, cell->antennas, 0);
}

/* `number` is the slot in which the occasion begins. */
struct bb_prach_section bb_prach_section_of(const struct bb_cell *cell, const struct bb_prach *prach, int64_t number);

int bb_prach_row_prbs(const struct bb_cell *cell, enum bb_prach_format format);

/* The subcarriers of a row that come before the sequence. */
int bb_prach_row_guard(const struct bb_cell *cell, const struct bb_prach *prach);

/* Those that the radio leaves out there instead. */
int bb_prach_row_skip(const struct bb_cell *cell, const struct bb_prach *prach);

/* The PRBs of an antenna's rows that come with this slot: all the occasion's if it ends there, and otherwise 0. */
int bb_prach_prbs_due(const struct bb_cell *cell, const struct bb_prach *prach, int64_t number);

/* Whether two occasions begin in the same slot and have rows with the same label. Only section ids tell those apart. */
bool bb_prach_share_labels(const struct bb_prach *first, const struct bb_prach *second);

#endif

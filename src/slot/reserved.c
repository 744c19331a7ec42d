#include "slot/reserved.h"

#include <string.h>

void bb_reserve(struct bb_reserved *reserved, const struct bb_reservation *reservation)
{
    struct bb_extent *box = &reserved->box;
    int first = reservation->prb_start, end = first + reservation->prbs;
    uint64_t pattern = bb_reserved_pattern(reservation->subcarriers[0], reservation->subcarriers[1]);
    BB_EACH_BIT (symbol, reservation->symbols & ~box->symbols)
        memset(reserved->words[symbol], 0, sizeof reserved->words[symbol]);
    for (int word = first / BB_RESERVED_PRBS_PER_WORD; word * BB_RESERVED_PRBS_PER_WORD < end; word++)
        BB_EACH_BIT (symbol, reservation->symbols)
            reserved->words[symbol][word] |= pattern & bb_reserved_part(word, first, end);
    if (box->symbols) {
        first = bb_min(first, box->prb_start);
        end = bb_max(end, box->prb_start + box->prbs);
    }
    *box = (struct bb_extent){box->symbols | reservation->symbols, first, end - first};
}

void bb_reserved_copy(struct bb_reserved *to, const struct bb_reserved *from)
{
    to->box = from->box;
    BB_EACH_BIT (symbol, from->box.symbols)
        memcpy(to->words[symbol], from->words[symbol], sizeof from->words[symbol]);
}

int bb_reserved_among(const struct bb_reserved *reserved, const struct bb_reservation *res)
{
    int count = 0;
    BB_EACH_BIT (symbol, res->symbols & reserved->box.symbols)
        count += bb_reserved_count(reserved, symbol, res->prb_start, res->prb_start + res->prbs,
                                   bb_reserved_pattern(res->subcarriers[0], res->subcarriers[1]));
    return count;
}

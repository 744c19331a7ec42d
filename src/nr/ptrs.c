#include "nr/ptrs.h"

#include "nr/dmrs.h"

unsigned bb_ptrs_symbols(const struct bb_grant *grant)
{
    if (!grant->ptrs.time_density)
        return 0;
    unsigned with_dmrs = bb_dmrs_symbols(grant), symbols = 0;
    int next = grant->symbol_start;
    BB_EACH_BIT (symbol, bb_grant_symbols(grant)) {
        bool has_dmrs = with_dmrs >> symbol & 1;
        symbols |= (unsigned)(symbol == next && !has_dmrs) << symbol;
        next = symbol == next || has_dmrs ? symbol + grant->ptrs.time_density : next;
    }
    return symbols;
}

int bb_ptrs_first_prb(const struct bb_grant *grant)
{
    int spacing = grant->ptrs.frequency_density, rest = bb_grant_prb_count(grant) % spacing;
    return grant->rnti % (rest ? rest : spacing);
}

/* Tables 6.4.1.2.2.1-1 and 7.4.1.2.2-1, as pilots of the port's CDM group. */
int bb_ptrs_subcarrier(const struct bb_grant *grant)
{
    int type = grant->dmrs.type, port = grant->dmrs.ports[grant->ptrs.layer], offset = grant->ptrs.re_offset;
    int pilot = type == 1 ? offset + offset / 2 + port % 2 : (offset + port % 2) % 4;
    return bb_dmrs_subcarrier(type, bb_dmrs_cdm_group(type, port), pilot);
}

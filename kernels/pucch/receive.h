/* Receiving one PUCCH. If nothing is found and the noise comes from few directions, the strongest is taken out, and the
 * receiver tries again. */
#ifndef BB_KERNELS_PUCCH_RECEIVE_H
#define BB_KERNELS_PUCCH_RECEIVE_H

#include "kernels/pucch/coded.h"
#include "kernels/pucch/shifts.h"

/* `scratch` has the `end` of its layout_of. */
STEP void receive(const struct bb_work *work, int index, bool packed, void *scratch)
{
    const struct bb_planned_pucch *planned = &bb_plan_pucchs(work->plan)[index];
    struct bb_pucch_reception *reception = bb_pucch_reception_in(work->pucch_results, planned);
    int antennas = work->cell.antennas, format = planned->pdu.format;
    struct receiver rx = {work,
                          planned,
                          &planned->pdu,
                          (char *)scratch,
                          layout_of(antennas, planned),
                          packed,
                          antennas,
                          bb_pucch_hops(&planned->pdu),
                          0,
                          0};
    bool same_shift = format != 2 && format != 3 && find_neighbours(&rx);
    if (format >= 2)
        make_sequences(&rx);
    enum finding finding;
    for (;; add_null(&rx)) {
        finding = format < 2 ? try_shifts(&rx, same_shift, reception) : try_codewords(&rx, reception);
        if (finding != INTERFERER || rx.nulls == bb_min(MOST_NULLS, antennas - 1))
            break;
    }
    if (is_first_thread())
        reception->detected = finding == FOUND;
}

#endif

/* Receiving one PUCCH. If nothing is found and the noise comes from few directions, the strongest is taken out, and the
 * receiver tries again. */
#ifndef BB_KERNELS_PUCCH_RECEIVE_H
#define BB_KERNELS_PUCCH_RECEIVE_H

#include "kernels/pucch/coded.h"
#include "kernels/pucch/shifts.h"

/* Weak pilots often seem late when they are not, and a wrong delay spoils the estimates. So unless the delay is beyond
 * doubt, the UE is first taken to be on time. */
STEP enum finding try_delays(struct receiver *rx, struct bb_pucch_reception *reception)
{
    const float possible = 2, certain = 30;
    struct survey survey = {0, 0, 0, 0, 0, 0, 0};
    rx->delayed = false;
    make_ramps(rx);
    if (rx->pucch->format >= 2) {
        survey = survey_pilots(rx);
        rx->slope = survey.lateness > possible ? survey.slope : 0;
    }
    for (rx->delayed = survey.lateness > certain && survey.clarity > certain;; rx->delayed = true) {
        if (rx->delayed)
            make_ramps(rx);
        enum finding finding = rx->pucch->format < 2 ? try_shifts(rx, reception) : try_codeword(rx, &survey, reception);
        rx->tries++;
        if (finding == FOUND || rx->delayed || rx->slope == 0)
            return finding;
    }
}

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
                          0,
                          0,
                          false,
                          0,
                          0,
                          false,
                          all_lanes(0)};
    if (format != 2 && format != 3)
        find_neighbours(&rx);
    if (format >= 2)
        make_sequences(&rx);
    enum finding finding;
    while ((finding = try_delays(&rx, reception)) == INTERFERER && rx.nulls < bb_min(MOST_NULLS, antennas - 1))
        add_null(&rx);
    if (is_first_thread())
        reception->detected = finding == FOUND;
}

#endif

/* The keys under fronthaul.rfsim. */
#include <math.h>

#include "config/reader.h"
#include "config/rules.h"
#include "propagation/channel.h"

static const char UES[] = "fronthaul.rfsim.ues";

static bool read_ue(const struct bb_place *place, struct bb_rfsim_ue_config *ue, struct bb_error *error)
{
    enum bb_channel_model model = BB_CHANNEL_AWGN;
    *ue = (struct bb_rfsim_ue_config){.noise_dbfs = NAN};
    if (!bb_read_section(place, BB_IN(RFSIM_UE), ue, error))
        return false;
    if (ue->channel[0] && !bb_channel_model_named(ue->channel, &model, error))
        return bb_blame(place, "channel", error);
    if (ue->doppler_hz == 0 || model != BB_CHANNEL_AWGN)
        return true;
    bb_error_set(error, BB_INVALID, "needs a channel that fades, such as channel: TDLA30");
    return bb_blame(place, "doppler_hz", error);
}

bool bb_read_rfsim(const struct bb_place *place, struct bb_cell_config *config, struct bb_error *error)
{
    struct bb_rfsim_config *rfsim = &config->fronthaul.rfsim;
    if (!bb_cell_is_lockstep(config) && bb_node_get(place->node, "fronthaul.rfsim")) {
        bb_error_set(error, BB_INVALID, "needs transport: rfsim");
        return bb_blame(place, "fronthaul.rfsim", error);
    }
    const struct bb_yaml_node *ues = bb_node_get(place->node, UES);
    rfsim->ues[0] = (struct bb_rfsim_ue_config){.antennas = 1, .noise_dbfs = NAN};
    for (; ues && rfsim->ue_count < ues->count; rfsim->ue_count++) {
        struct bb_place ue = bb_place_of_entry(place, UES, rfsim->ue_count);
        if (!read_ue(&ue, &rfsim->ues[rfsim->ue_count], error))
            return false;
    }
    for (int i = bb_max(rfsim->ue_count, 1); i < BB_MAX_RFSIM_UES; i++)
        rfsim->ues[i] = rfsim->ues[i - 1];
    return true;
}

#include "offline/offer.h"

#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "phy/request.h"

bool bb_offer_make(struct bb_offer *offer, struct bb_grants_file *file, const char *source, struct bb_error *error)
{
    memset(offer->lines, 0, sizeof offer->lines);
    offer->source = file ? source : NULL;
    if (file)
        return bb_grants_file_add_controls(file, offer->request, error) &&
               bb_grants_file_read(file, offer->request->number, offer->grants, &offer->count, error);
    offer->count = offer->config->downlink.user_count;
    memcpy(offer->grants, offer->config->downlink.users, (size_t)offer->count * sizeof *offer->grants);
    return true;
}

static bool check_slot(const struct bb_offer *offer, struct bb_error *error)
{
    const struct bb_cell *cell = offer->cell;
    unsigned symbols = bb_cell_downlink_symbols(cell, offer->request->number);
    int sfn = bb_cell_sfn(cell, offer->request->number), slot = bb_cell_slot_in_frame(cell, offer->request->number);
    if (!offer->source && !offer->count)
        return bb_invalid(error, "cell '%s' has no downlink.users; add them, or give grants (--grants)",
                          offer->config->name);
    if (!symbols)
        return bb_invalid(error, "sfn %d slot %d is an uplink slot in tdd_pattern %s", sfn, slot, cell->tdd_pattern);
    return symbols == BB_ALL_SYMBOLS || offer->source ||
           bb_invalid(error,
                      "sfn %d slot %d is an S slot, and downlink.users get only D slots; give its grants (--grants)",
                      sfn, slot);
}

int bb_offer_find(const struct bb_offer *offer, int rnti, struct bb_error *error)
{
    if (!check_slot(offer, error))
        return -1;
    for (int index = 0; index < offer->count; index++)
        if (offer->grants[index].rnti == rnti)
            return index;
    if (offer->source)
        bb_error_set(error, BB_INVALID, "rnti: %d has no grant for this slot in %s", rnti, offer->source);
    else
        bb_error_set(error, BB_INVALID, "rnti: %d is not among the downlink.users of cell '%s'", rnti,
                     offer->config->name);
    return -1;
}

bool bb_offer_take(struct bb_offer *offer, int rnti, size_t bytes, int64_t line, struct bb_error *error)
{
    int index = bb_offer_find(offer, rnti, error);
    if (index < 0)
        return false;
    if (offer->lines[index])
        return bb_invalid(error, "rnti: %d has a block in this slot already, on line %" PRId64, rnti,
                          offer->lines[index]);
    size_t carried = (size_t)bb_transport_of(&offer->grants[index]).tb_bits / 8;
    if (bytes != carried)
        return bb_invalid(error, "payload: has %zu byte%s, and the grant of RNTI %d carries %zu (%zu bits)", bytes,
                          bb_plural((int64_t)bytes), rnti, carried, 8 * carried);
    struct bb_grant_fault fault;
    offer->lines[index] = line;
    return bb_request_add(offer->request, offer->cell, &(struct bb_pdu){BB_PDSCH, .grant = offer->grants[index]},
                          &fault) ||
           bb_invalid(error, "%s: %s", fault.key, fault.reason);
}

struct bb_cell bb_cell_config_only_to_send(struct bb_cell_config *config, bool any_grants)
{
    config->user_count = 0;
    config->cell.max_layers = 1;
    config->downlink.max_layers = any_grants ? 0 : bb_max(config->downlink.max_layers, 1);
    struct bb_cell downlink = bb_downlink_cell(config);
    config->downlink.max_layers = downlink.max_layers;
    return downlink;
}

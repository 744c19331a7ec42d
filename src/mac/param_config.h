/* What PARAM.response says of a cell (capabilities.c), and whether a CONFIG.request agrees with it. Pure. */
#ifndef BB_MAC_PARAM_CONFIG_H
#define BB_MAC_PARAM_CONFIG_H

#include "mac/setup.h"

/* These write the body of their message. */
void bb_put_param_response(struct bb_codec *out, const struct bb_cell_config *config, bool configured);
void bb_put_config_request(struct bb_codec *out, const struct bb_cell_config *config, const struct bb_mac_setup *setup);

/* Reads the body of a CONFIG.request, and writes that of its response. It changes `setup` as the TLVs say, even if it
 * is refused. The error names the first TLV at fault. */
bool bb_answer_config(struct bb_codec *in, struct bb_codec *out, const struct bb_cell_config *config,
                      struct bb_mac_setup *setup, struct bb_error *error);

#endif

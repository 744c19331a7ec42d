/* `bbpool decode --dump`: each block's channel estimate, equalised symbols and LLRs as NumPy files. One thread. */
#ifndef BB_OFFLINE_DUMP_H
#define BB_OFFLINE_DUMP_H

#include "engine/engine.h"

/* Makes the folder, and those above it, if need be. */
bool bb_dump_prepare(const char *folder, struct bb_error *error);

/* `gain_db` is what the slot was amplified by. */
bool bb_dump_slot(const char *folder, const struct bb_slot_result *result, float gain_db, struct bb_error *error);

#endif

/* The commands of `bbpool`. */
#ifndef BB_TOOLS_BBPOOL_COMMANDS_H
#define BB_TOOLS_BBPOOL_COMMANDS_H

#include <limits.h>

#include "base/options.h"

extern const struct bb_command bb_decode_command, bb_encode_command, bb_radio_command, bb_mac_command,
    bb_inspect_command, bb_bler_command, bb_bench_command, bb_plan_command, bb_calibrate_command, bb_doctor_command,
    bb_demo_command, bb_worker_command;

#endif

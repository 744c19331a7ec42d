/* `bbpool bench`: the cases that move packets. */
#ifndef BB_TOOLS_BBPOOL_BENCH_PACKETS_H
#define BB_TOOLS_BBPOOL_BENCH_PACKETS_H

#include "bench/bench.h"

/* Each runs a case of its kind, and shows its times. */
bool bb_run_wire_case(const struct bb_bench_case *c, double seconds, bool as_json, struct bb_error *error);
bool bb_run_queues_case(const struct bb_bench_case *c, double seconds, bool as_json, struct bb_error *error);

#endif

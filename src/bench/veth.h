/* Links for the benchmarks of Ethernet, in a network namespace that nothing else is in. */
#ifndef BB_BENCH_VETH_H
#define BB_BENCH_VETH_H

#include "base/error.h"

/* Moves the calling thread, and those that it starts, to a new network namespace, which goes when they have ended. */
bool bb_veth_leave_network(struct bb_error *error);

/* A veth pair that is up. */
bool bb_veth_add(const char *name, const char *peer, int mtu, struct bb_error *error);

#endif

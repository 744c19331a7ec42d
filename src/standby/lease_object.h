/* A lock's record as a Lease of coordination.k8s.io/v1. What its spec has no field for is in annotations. Pure. */
#ifndef BB_STANDBY_LEASE_OBJECT_H
#define BB_STANDBY_LEASE_OBJECT_H

#include <jansson.h>

#include "standby/lock.h"

/* False if it is not a Lease with a resourceVersion, without which a write would overrule any other. */
bool bb_lease_read(json_t *lease, struct bb_lock_record *record);

/* What replaces a Lease that could be read, and keeps all that others have put there; or with NULL, a new one. */
json_t *bb_lease_make(json_t *old, const char *name, const struct bb_lock_record *record);

#endif

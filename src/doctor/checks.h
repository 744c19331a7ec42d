/* What the doctor's checks share. Private to src/doctor. */
#ifndef BB_DOCTOR_CHECKS_H
#define BB_DOCTOR_CHECKS_H

#include <jansson.h>

#include "doctor/links.h"

/* With a warning the daemon runs less well than it could; with a problem the configuration does not run. */
enum bb_finding { BB_FINE, BB_WARNING, BB_PROBLEM };

struct bb_doctor {
    struct bb_config *config; /* or NULL */
    json_t *checks;
    bool needs_memlock; /* a GPU does */
    int counts[BB_PROBLEM + 1];
};

/* `advice` is kept unless all is fine. */
__attribute__((format(printf, 5, 6))) void bb_doctor_report(struct bb_doctor *doctor, const char *name,
                                                            enum bb_finding status, const char *advice,
                                                            const char *format, ...);

/* packets.c: which way suits each interface, and the load of the threads. */
void bb_doctor_check_packets(struct bb_doctor *doctor);

/* numa.c: whether each card, the GPUs and the threads are on one node. `sys` is where sysfs is. */
void bb_doctor_check_numa(struct bb_doctor *doctor, const char *sys, const struct bb_link_load *links, int count);

#endif

/* The records that rank 0 and a worker exchange. Both are of one build, so structs travel as they lie in memory, and
 * the receiver replaces their pointers. Plain data.
 *
 * A worker offers devices. Each time that rank 0 opens one, the worker starts it anew, as a *loan*. */
#ifndef BB_DEVICE_REMOTE_PROTOCOL_H
#define BB_DEVICE_REMOTE_PROTOCOL_H

#include "base/tuning.h"
#include "device/remote/payload.h"

enum { BB_MAX_LOANS = 64 }; /* of one worker */

enum bb_record_type {
    /* These three pass between different builds too, so they and their structs may never change. */
    BB_RECORD_HELLO,
    BB_RECORD_BYE,
    BB_RECORD_HEARTBEAT,
    /* From rank 0. */
    BB_RECORD_CALL,
    BB_RECORD_PLAN,
    BB_RECORD_LAUNCH,
    /* From a worker. */
    BB_RECORD_OFFER,
    BB_RECORD_REPLY,
    BB_RECORD_COMPLETION,
    BB_RECORD_FAULT,
};

/* Each begins with this. */
struct bb_record {
    uint32_t type, bytes;
};

/* The first in both directions. */
struct bb_hello_record {
    struct bb_record head;
    char build[64], host[72];
};

struct bb_offer_record {
    struct bb_record head;
    int devices;
};

enum bb_call_verb { BB_CALL_PROBE, BB_CALL_OPEN, BB_CALL_ADD_CELL, BB_CALL_REMOVE_CELL, BB_CALL_CLOSE };

/* A worker answers its calls in order, while launches go on. */
struct bb_call_record {
    struct bb_record head;
    enum bb_call_verb verb;
    uint32_t serial;
    int loan;
    size_t in_bytes, out_bytes; /* of a probe: these follow the call, and those the reply */
    int offered;                /* which device to open */
    bool portable;
    int place; /* of a cell */
    struct bb_cell_setup setup;
};

struct bb_reply_record {
    struct bb_record head;
    enum bb_call_verb verb;
    uint32_t serial;
    int loan;
    size_t out_bytes;
    struct bb_error error; /* its status is BB_OK if the call was done */
    /* Of a device that was opened. */
    char description[160];
    struct bb_profile profile;
    bool may_go_direct;
    float occupancy[BB_MAX_STAGES]; /* of a cell that was added; zeros if the device does not say */
};

/* Bytes of a set's plan that differ from what the worker has. */
struct bb_plan_record {
    struct bb_record head;
    int loan, cell, set, offset, count;
    char bytes[];
};

/* After the items comes the payload, if that goes in and inline. */
struct bb_launch_record {
    struct bb_record head;
    int loan, lane;
    struct bb_manifest manifest;
    struct bb_launch launch;
    struct bb_work_item items[];
};

/* Of the oldest launch of a lane. A payload that goes out follows, as its launch's manifest says. */
struct bb_completion_record {
    struct bb_record head;
    int loan, lane;
    bool lost;
    int64_t run_ns, submit_ns;
    int64_t link_ns; /* for which the payload was coming in */
    int64_t held_ns; /* since the launch's record came */
    char payload[];
};

struct bb_fault_record {
    struct bb_record head;
    int loan;
    struct bb_error fault;
};

/* The version, and a hash of the sources that both sides depend on. */
const char *bb_remote_build(void);

#endif

/* The one table of keys, which the configuration and grants files are both read by. Private to src/config. Constant
 * data and pure functions, for any thread. */
#ifndef BB_CONFIG_KEYS_H
#define BB_CONFIG_KEYS_H

#include "config/config.h"
#include "slot/request.h"

enum bb_section {
    BB_SECTION_TOP,
    BB_SECTION_POOL,
    BB_SECTION_CONTROL,
    BB_SECTION_OUTPUT,
    BB_SECTION_CELL,
    BB_SECTION_SPECIAL_SLOT,
    BB_SECTION_FRONTHAUL,
    BB_SECTION_UPLINK,
    BB_SECTION_USER,
    BB_SECTION_DMRS,
    BB_SECTION_GRANT_LINE,
    BB_SECTION_LROC,
    BB_SECTION_TRANSFERS,
    BB_SECTION_METRICS,
    BB_SECTION_LOG,
    BB_SECTION_REALTIME,
    BB_SECTION_STANDBY,
    BB_SECTION_DOWNLINK,
    BB_SECTION_CALIBRATION,
    BB_SECTION_SRS,
    BB_SECTION_UPLINK_IQ,
    BB_SECTION_DOWNLINK_IQ,
    BB_SECTION_MAC,
    BB_SECTION_LINE, /* of any channel */
    BB_SECTION_SSB,
    BB_SECTION_PDCCH,
    BB_SECTION_CORESET,
    BB_SECTION_INTERLEAVING,
    BB_SECTION_CSI_RS,
    BB_SECTION_RATE_MATCH,
    BB_SECTION_PRACH,
    BB_SECTION_PUCCH,
    BB_SECTION_UCI,
    BB_SECTION_PTRS,
    BB_SECTION_PERIOD, /* of a control channel's entry in the configuration */
    BB_SECTION_SSB_BURST,
    BB_SECTION_MIB,
    BB_SECTION_PRACH_CONFIG,
    BB_SECTION_MATRIX,
    BB_SECTION_MATRIX_LAYER,
    BB_SECTION_RFSIM,
    BB_SECTION_RFSIM_UE,
    BB_SECTION_RADIO,
    BB_SECTION_PACKETS,
    BB_SECTION_BEAMFORMING,
    BB_SECTION_TABLE_BEAM,
};

/* A bit for each, because a line of a grants file has the keys of several. */
typedef uint64_t bb_section_set;

#define BB_IN(name) BB_BIT(BB_SECTION_##name)

enum bb_key_type {
    BB_KEY_SECTION, /* holds the keys of `inner` */
    BB_KEY_LIST,    /* of such sections, each with a struct of its own */
    BB_KEY_INT,
    BB_KEY_INT64,
    BB_KEY_FREQUENCY, /* an int64_t of hertz, which may be given with a unit */
    BB_KEY_BAND,      /* an int, which may be given after an n */
    BB_KEY_REAL,
    BB_KEY_NUMBER_CHOICE, /* stores the number */
    BB_KEY_CHOICE,        /* stores the index, as an enum */
    BB_KEY_SWITCH,        /* true or false, as an enum bb_switch */
    BB_KEY_FLAG,          /* true or false, as a bool */
    BB_KEY_OPTIONAL,      /* a struct bb_optional */
    BB_KEY_BITS,          /* a struct bb_bit_string */
    BB_KEY_FIXED,         /* has one value, and so stores nothing */
    BB_KEY_NAME,
    BB_KEY_PATH, /* stores an allocated copy */
    BB_KEY_PATTERN,
    BB_KEY_ADDRESS,
    BB_KEY_DEVICES, /* set once for each entry of a list */
    BB_KEY_PORTS,   /* likewise */
    BB_KEY_CPUS,    /* likewise */
    BB_KEY_REALS,   /* likewise */
    BB_KEY_INTS,    /* likewise */
    BB_KEY_PMIS,    /* likewise */
    BB_KEY_BEAMS,   /* likewise */
    BB_KEY_WINDOW,  /* likewise, for just two */
    BB_KEY_MAC,
};

struct bb_key {
    enum bb_section section;
    enum bb_key_type type;
    const char *name;
    size_t offset;              /* in struct bb_config, bb_cell_draft or bb_grant_draft, by the section */
    double low, high;           /* of a number; `high` is also the most bytes of a text */
    const char *const *choices; /* ended by NULL; an empty one skips an index */
    const char *fallback;       /* the default, unless it is zero or follows from other keys */
    enum bb_section inner;
    bool required;
};

struct bb_cell_draft {
    struct bb_cell_config config;
    int bandwidth_mhz, arfcn, gscn;
    int64_t frequency_hz;
};

struct bb_grant_draft {
    struct bb_grant grant;
    struct bb_srs srs;       /* it has no ports unless the key is there */
    struct bb_pdu control;   /* of a line that is no grant */
    struct bb_period period; /* of such a PDU in the configuration */
    int sfn, slot;
    enum bb_switch new_data;
    char cell[BB_NAME_SIZE];
};

/* An entry of fronthaul.radios. */
struct bb_radio_draft {
    struct bb_wire_radio wire;
    struct bb_radio_addresses addresses;
    struct bb_ints eaxc[BB_DIRECTIONS], prach_eaxc;
};

/* A precoding matrix, with one of its layers; or a static beam, with its id. */
struct bb_matrix_draft {
    int pmi;
    struct bb_reals real, imag;
};

extern const struct bb_key bb_keys[];
extern const int bb_key_count;

/* NULL if none of `sections` has the key. The error does not repeat the name. */
const struct bb_key *bb_key_find(bb_section_set sections, const char *name, struct bb_error *error);

/* A user before any key is read. bb_grant_draft_finish adds the defaults that depend on what was read. */
struct bb_grant_draft bb_grant_draft_start(const struct bb_cell *cell);
struct bb_grant bb_grant_draft_finish(const struct bb_grant_draft *draft, const struct bb_cell *cell);
struct bb_srs bb_srs_draft_finish(const struct bb_grant_draft *draft, const struct bb_cell *cell);

#endif

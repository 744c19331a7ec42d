/* A slot's request, worked out into what kernels need to know. It has no pointers, so a device takes it as one copy.
 * Any one thread. */
#ifndef BB_SLOT_PLAN_H
#define BB_SLOT_PLAN_H

#include "base/complex.h"
#include "nr/dmrs.h"
#include "nr/gold.h"
#include "nr/re_set.h"
#include "nr/srs.h"
#include "nr/transport.h"
#include "slot/channel_id.h"
#include "slot/pusch_user.h"
#include "slot/re_map.h"

enum {
    BB_MAX_DMRS_SYMBOLS = 4,
    BB_MAX_BEAM_PRBS = 4, /* that share one set of beams */
    BB_LLR_PADDING = 64,  /* a user's LLRs begin at a multiple of this */
    BB_MAX_CFO_ROWS = 96,
    BB_NO_REGION = -1,
    BB_PLAN_LIST_BYTES = 48 << 10, /* that each control channel may add to a plan */
    BB_MAX_USED_BOXES = 6,
    BB_MAX_CLAIMS = 704,
    BB_MAX_SLOT_WEIGHTS = 8192, /* of a slot's precoding matrices together, each taken on all antennas */
};

/* What is known of a user's channel, where the weights come from sounding. */
enum bb_freshness { BB_SOUNDING_FRESH, BB_SOUNDING_NONE, BB_SOUNDING_STALE };

/* Where a transport block's soft bits are kept from one transmission to the next. All zeros is nowhere. */
struct bb_soft {
    int transmissions; /* that are combined, this one included */
    int process;       /* for the engine */
    int first_page;    /* each code block has one */
    int holder;        /* of the earlier transmissions: a device, or the host */
    bool delivered;    /* an earlier transmission has given the block */
    /* Of the base graph, a bit each: those that hold a bit of any transmission, and of an earlier one. */
    uint64_t rows, earlier_rows;
};

/* A PDU's precoding, for bb_precoding_weights. All zeros puts port p on antenna p. */
struct bb_planned_precoding {
    int16_t first_prg, prg_prbs; /* the second is 0 if there is no matrix */
    int first_entry;             /* among the plan's PRGs */
};

/* A grant, or one of its segments: see bb_plan_split. */
struct bb_user {
    struct bb_grant grant;
    struct bb_transport transport; /* its `elements` are those of the map, less what `pusch` takes */
    float amplitude;               /* from grant.power_db */
    int occasions;                 /* that the receiver uses: see bb_plan_close */
    int dmrs_sent;                 /* symbols, those of the occasions that are used first */
    int dmrs_symbol[BB_MAX_DMRS_SYMBOLS];
    uint32_t dmrs_c_init[BB_MAX_DMRS_SYMBOLS]; /* of each */
    uint32_t ptrs_c_init;                      /* of the first that is sent */
    float ptrs_amplitude;                      /* of its I and Q */
    struct bb_re_map map;
    int next_segment; /* among the plan's users, or 0 */
    /* Where the user's part of each per-slot list begins. */
    int first_block;
    int first_llr;
    int first_point; /* modulation symbol */
    int first_byte;  /* of the transport block and its CRC */

    int srs_port; /* of its first layer, among the cell's; with BB_NO_SRS its weights are zero */
    enum bb_freshness freshness;
    struct bb_soft soft;
    struct bb_pusch_user pusch;
    struct bb_planned_precoding precoding;
    /* In the downlink, each layer's antenna unless a matrix leads there; with category B, its stream either way. */
    uint8_t streams[BB_MAX_USER_LAYERS];
    bool is_silent; /* in the downlink: it has no beam, and is not sent */
};

/* Neighbouring PRBs that hold the same users and, if the cell has beams, share their beams. */
struct bb_region {
    int16_t prb_start, prbs;
    int16_t layers;
    uint16_t symbols;                  /* that hold any of its data, a bit each */
    bool takes_turns;                  /* no symbol belongs to all of its users */
    uint8_t user[BB_MAX_LAYERS];       /* of each layer */
    uint8_t user_layer[BB_MAX_LAYERS]; /* which of that user's layers it is */
};

/* A control channel's entries, which lie one after the other behind the plan's users. */
struct bb_plan_list {
    int count;
    int offset; /* in bytes, from the plan's start */
};

/* With category B: REs of a control channel on some streams, and their static beams. */
struct bb_beam_claim {
    uint32_t streams; /* a bit each */
    struct bb_re_set res;
    struct bb_beam_ids beams;
    float amplitude; /* in the downlink: of each I or Q that is not 0 */
};

struct bb_plan {
    int grant_count; /* the first of the users; the others are further segments of those */
    int user_count, region_count;
    int blocks, llrs, points, bytes; /* lengths of the per-slot lists */
    int prb_start, prb_end;          /* around all the grants */
    int most_layers;
    unsigned symbols, dmrs_symbols; /* of any user, a bit each */
    int prefix[BB_SYMBOLS];
    int advance;                                      /* bb_cell_window_advance */
    struct bb_complex phase_compensation[BB_SYMBOLS]; /* undoes the carrier's phase, and after an FFT keeps the power */
    /* By distance from 1 on: what a subcarrier takes from one below it, for each subcarrier of frequency offset. */
    struct bb_complex ici_taps[BB_SUBCARRIERS];
    unsigned low_papr_symbols; /* the DM-RS of users with transform precoding, a bit each */
    bool has_uci;              /* any PUSCH does */
    bool needs_data_cfo;       /* any user waits for its phase */
    bool takes_turns;          /* any region's users do */
    bool is_tracked;           /* with category B: see bb_plan_is_tracked */
    bool reuses_bundles;       /* the host has its weights for the radio already */
    bool precodes_users;       /* any has a matrix */
    int srs_count;             /* ports that are sounded in this slot */
    unsigned srs_symbols;      /* of any of them; they come after all of the grants' */
    int used_count;            /* see slot/used_prbs.h. With 0, all of the job's tiles are */
    struct bb_extent used[BB_MAX_USED_BOXES];
    struct bb_plan_list lists[BB_CHANNELS];
    struct bb_plan_list prgs;    /* uint16_t: where each one's matrix begins among `weights`, plus 1; or 0 */
    struct bb_plan_list weights; /* complex [layer][antenna] for each matrix */
    struct bb_plan_list claims;  /* struct bb_beam_claim */
    struct bb_plan_list sic;     /* one struct bb_sic, once blocks have failed */
    int prgs_planned;
    int lists_end;               /* in bytes, or 0 */
    struct bb_reserved reserved; /* what the users' maps leave out */

    int16_t region_of_prb[BB_MAX_PRBS];
    struct bb_region regions[BB_MAX_PRBS];

    /* Only of a cell with sounding. */
    struct bb_srs_port srs[BB_MAX_SRS_PORTS];
    int8_t banks[BB_MAX_SRS_PORTS];                 /* that each of the cell's ports is read from, or BB_NO_BANK */
    struct bb_complex calibration[BB_MAX_ANTENNAS]; /* in the downlink */

    /* Last, so that a copy can leave out what is not used. The lists begin after the last user that is. */
    struct bb_user users[BB_MAX_USERS];
    char room_for_lists[3 * BB_PLAN_LIST_BYTES + BB_MAX_CLAIMS * sizeof(struct bb_beam_claim) +
                        BB_MAX_SLOT_WEIGHTS * sizeof(struct bb_complex) +
                        (size_t)2 * BB_MAX_USERS * BB_MAX_PRGS * sizeof(uint16_t)];
};

/* A plan is opened, with what the slot's channels have reserved or with NULL; each PDU adds to it; and it is closed. */
void bb_plan_open(struct bb_plan *plan, const struct bb_cell *cell, int64_t number, const struct bb_reserved *reserved);

/* The grant has passed bb_grants_check and bb_re_map_check. */
void bb_plan_add_user(struct bb_plan *plan, const struct bb_grant *grant, int slot_in_frame);

/* After the last of them, and before any list. Each grant that is not contiguous is narrowed to its first segment, and
 * a user without code blocks is added for each further one. So the stages that work on PRBs see only contiguous grants.
 * Segments share their grant's place in the per-slot lists. */
void bb_plan_split(struct bb_plan *plan, int slot_in_frame);

/* An occasion of DM-RS that another user's data falls on is not used, unless the user has no other. */
void bb_plan_close(struct bb_plan *plan, const struct bb_cell *cell);

/* All of those, for a slot that has only grants, and no weights from sounding. */
void bb_plan_make(struct bb_plan *plan, const struct bb_cell *cell, int64_t number, const struct bb_grant *grants,
                  int count);

/* The same round some reserved REs. */
void bb_plan_make_round(struct bb_plan *plan, const struct bb_cell *cell, int64_t number,
                        const struct bb_reserved *reserved, const struct bb_grant *grants, int count);

/* After ports have been taken out of `srs`. */
void bb_plan_find_srs_symbols(struct bb_plan *plan);

BB_INLINE size_t bb_plan_bytes(const struct bb_plan *plan)
{
    return plan->lists_end ? (size_t)plan->lists_end
                           : offsetof(struct bb_plan, users) + (size_t)plan->user_count * sizeof plan->users[0];
}

/* Whether weights from sounding have parted the uplink's layers, so that `track` follows each by itself. A category B
 * cell equalises its streams together instead, unless some layers of the slot share a DM-RS port. */
BB_INLINE bool bb_plan_is_tracked(const struct bb_cell *cell, const struct bb_plan *plan)
{
    return bb_cell_uses_soundings(cell) && (!cell->array || plan->is_tracked);
}

/* Room for one more entry of a list, not zeroed. All users have been added, and no later list has been begun. */
void *bb_plan_append(struct bb_plan *plan, struct bb_plan_list *list, size_t entry_bytes);

BB_INLINE const void *bb_plan_entries(const struct bb_plan *plan, const struct bb_plan_list *list)
{
    return (const char *)plan + list->offset;
}

/* The matrix of one of a PDU's PRBs, as [layer][antenna of the cell]; or NULL if port p goes to antenna p. */
BB_INLINE const struct bb_complex *bb_precoding_weights(const struct bb_plan *plan,
                                                        const struct bb_planned_precoding *precoding, int prb)
{
    if (!precoding->prg_prbs)
        return NULL;
    const uint16_t *prgs = (const uint16_t *)bb_plan_entries(plan, &plan->prgs) + precoding->first_entry;
    int place = prgs[prb / precoding->prg_prbs - precoding->first_prg];
    return place ? (const struct bb_complex *)bb_plan_entries(plan, &plan->weights) + (place - 1) : NULL;
}

/* Runs the statement that follows with `segment` at each of a grant's segments, of which `user` is the first. */
#define BB_EACH_SEGMENT(segment, plan, user)                                                                           \
    for (const struct bb_user *(segment) = (user); (segment);                                                          \
         (segment) = (segment)->next_segment ? (plan)->users + (segment)->next_segment : NULL)

/* The user that a code block of the slot belongs to. */
BB_INLINE const struct bb_user *bb_plan_user_of_block(const struct bb_plan *plan, int block)
{
    int low = 0, high = plan->grant_count - 1;
    while (low < high) {
        int middle = (low + high + 1) / 2;
        if (plan->users[middle].first_block <= block)
            low = middle;
        else
            high = middle - 1;
    }
    return &plan->users[low];
}

/* Where the data of a PRB and symbol begins among the user's modulation symbols. Its layers take turns from there. */
BB_INLINE int bb_user_first_point(const struct bb_plan *plan, const struct bb_user *user, int prb, int symbol)
{
    return bb_re_map_first(&user->map, &plan->reserved, prb, symbol) * user->transport.layers;
}

/* The subcarriers that carry it, a bit each. */
BB_INLINE unsigned bb_user_data_subcarriers(const struct bb_plan *plan, const struct bb_user *user, int prb, int symbol)
{
    return bb_re_map_subcarriers(&user->map, &plan->reserved, prb, symbol);
}

/* What a layer is multiplied by on its way to an antenna, for the bb_precoding_weights of a PRB. */
BB_INLINE struct bb_complex bb_user_weight(const struct bb_user *user, const struct bb_complex *weights, int antennas,
                                           int layer, int antenna)
{
    return weights ? weights[layer * antennas + antenna] : bb_cmake(user->streams[layer] == antenna ? 1 : 0, 0);
}

/* The amplitude of the I and the Q of a downlink user's DM-RS. */
BB_INLINE float bb_pilot_amplitude(const struct bb_user *user)
{
    return user->amplitude * sqrtf((float)user->grant.dmrs.cdm_groups_without_data / 2);
}

/* A PRB's bits of one of its DM-RS sequences. */
BB_INLINE int bb_user_sequence_bits(const struct bb_gold_jumps *jumps, const struct bb_user *user, uint32_t c_init,
                                    int prb)
{
    int count = 2 * bb_dmrs_pilots_per_prb(user->grant.dmrs.type);
    struct bb_gold gold = bb_gold_seek(jumps, c_init, count * (prb - user->grant.dmrs.reference_prb));
    return (int)bb_gold_next(&gold, count);
}

/* Its PT-RS as +-1 +-j, from those bits of the sequence with `ptrs_c_init`. */
BB_INLINE struct bb_complex bb_ptrs_value(const struct bb_user *user, int prb_bits)
{
    int bits = prb_bits >> 2 * bb_dmrs_pilot_at(user->grant.dmrs.type, user->map.ptrs_subcarrier);
    return bb_cmake(bits & 1 ? -1 : 1, bits & 2 ? -1 : 1);
}

/* In the uplink: whether its frequency offset must come from its data, since its DM-RS cannot show it. */
BB_INLINE bool bb_user_needs_data_cfo(const struct bb_user *user)
{
    return user->occasions == 1 && !user->grant.transform_precoding;
}

/* The points of pi/2-BPSK are those of QPSK. */
BB_INLINE int bb_user_qam_bits(const struct bb_user *user)
{
    return bb_max(user->transport.bits_per_symbol, 2);
}

/* Whether its equalised symbols wait for `data_cfo` to find their phase, before `demap` turns them into LLRs. */
BB_INLINE bool bb_user_waits_for_phase(const struct bb_user *user)
{
    return bb_user_needs_data_cfo(user) || user->map.ptrs_symbols;
}

/* Whether they wait for that or for `deprecode`. */
BB_INLINE bool bb_user_keeps_points(const struct bb_user *user)
{
    return bb_user_waits_for_phase(user) || user->grant.transform_precoding;
}

/* How many PRBs of its layers, counted for each, a frequency offset takes to find. QPSK works at so low an SINR that it
 * needs more. */
BB_INLINE int bb_user_cfo_rows(const struct bb_user *user)
{
    return bb_min(user->grant.prbs * user->transport.layers,
                  bb_user_qam_bits(user) == 2 ? BB_MAX_CFO_ROWS : BB_MAX_CFO_ROWS / 6);
}

/* The symbols in which it sends DM-RS, a bit each. */
BB_INLINE int bb_user_dmrs_mask(const struct bb_user *user)
{
    int mask = 0;
    for (int nth = 0; nth < user->dmrs_sent; nth++)
        mask |= 1 << user->dmrs_symbol[nth];
    return mask;
}

/* How many of those the receiver uses. */
BB_INLINE int bb_user_dmrs_symbols(const struct bb_user *user)
{
    return user->occasions * user->grant.dmrs.length;
}

#endif

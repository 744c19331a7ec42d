#include "nr/mac_pdu.h"

#include <string.h>

enum { EXTENSION = 0x80, HAS_RAPID = 0x40, LONG_LENGTH = 0x40, ID_MASK = 0x3f };

/* The fields of a response, from its first bit after the reserved one. */
static const struct {
    size_t offset;
    int bits;
} RAR_FIELDS[] = {
    {offsetof(struct bb_rar, timing_advance), 12},
    {offsetof(struct bb_rar, hopping), 1},
    {offsetof(struct bb_rar, frequency), 14},
    {offsetof(struct bb_rar, time), 4},
    {offsetof(struct bb_rar, mcs), 4},
    {offsetof(struct bb_rar, power), 3},
    {offsetof(struct bb_rar, csi_request), 1},
    {offsetof(struct bb_rar, tc_rnti), 16},
};

void bb_rar_write(const struct bb_rar *rar, uint8_t *bytes, int length)
{
    uint64_t all = (uint64_t)(HAS_RAPID | rar->preamble) << 1;
    for (int i = 0; i < BB_COUNT(RAR_FIELDS); i++) {
        int value = *(const int *)((const char *)rar + RAR_FIELDS[i].offset);
        all = all << RAR_FIELDS[i].bits | ((uint64_t)value & (BB_BIT(RAR_FIELDS[i].bits) - 1));
    }
    memset(bytes, 0, (size_t)length);
    for (int i = BB_RAR_BYTES - 1; i >= 0; i--, all >>= 8)
        bytes[i] = (uint8_t)all;
}

static struct bb_rar read_rar(const uint8_t *bytes)
{
    struct bb_rar rar = {.preamble = bytes[0] & ID_MASK};
    uint64_t all = 0;
    for (int i = 0; i < BB_RAR_BYTES; i++)
        all = all << 8 | bytes[i];
    for (int i = BB_COUNT(RAR_FIELDS) - 1; i >= 0; all >>= RAR_FIELDS[i--].bits)
        *(int *)((char *)&rar + RAR_FIELDS[i].offset) = (int)(all & (BB_BIT(RAR_FIELDS[i].bits) - 1));
    return rar;
}

/* Only SIB1 tells which RAPIDs ask for system information and so come without a response. None is taken to. */
bool bb_rar_find(const uint8_t *bytes, int length, int preamble, struct bb_rar *rar)
{
    for (int at = 0; at + BB_RAR_BYTES <= length; at += bytes[at] & HAS_RAPID ? BB_RAR_BYTES : 1) {
        if ((bytes[at] & (HAS_RAPID | ID_MASK)) == (HAS_RAPID | preamble)) {
            *rar = read_rar(bytes + at);
            return true;
        }
        if (!(bytes[at] & EXTENSION))
            break;
    }
    return false;
}

enum { LAST_CHANNEL = 32, UNKNOWN = -2, IN_SUBHEADER = -1 };

/* Of a subPDU's payload, for the LCIDs of release 15 and RedCap's CCCH (6.1.3). */
static int size_of(enum bb_direction direction, int lcid)
{
    enum { FIRST_CONTROL = 47, L = IN_SUBHEADER, U = UNKNOWN };
    static const int controls[BB_DIRECTIONS][BB_LCID_PADDING - FIRST_CONTROL + 1] = {
        [BB_UPLINK] = {U, U, U, U, U, 6, 2, L, 0, L, 2, 2, 1, L, 1, L, U},
        [BB_DOWNLINK] = {2, 2, 3, L, 2, 2, L, L, L, 1, 4, 1, 0, 0, 1, 6, U},
    };
    if (direction == BB_UPLINK && (lcid == BB_LCID_CCCH || lcid == BB_LCID_REDCAP_CCCH))
        return 8;
    if (direction == BB_UPLINK && lcid == BB_LCID_REDCAP_CCCH_48)
        return 6;
    return lcid <= LAST_CHANNEL   ? IN_SUBHEADER
           : lcid < FIRST_CONTROL ? UNKNOWN
                                  : controls[direction][lcid - FIRST_CONTROL];
}

const uint8_t *bb_subpdu_find(enum bb_direction direction, const uint8_t *bytes, int length, int lcid)
{
    for (int at = 0; at < length;) {
        int first = bytes[at++], size = size_of(direction, first & ID_MASK);
        if (size == IN_SUBHEADER) {
            int end = at + (first & LONG_LENGTH ? 2 : 1);
            if (end > length)
                return NULL;
            for (size = 0; at < end; at++)
                size = size << 8 | bytes[at];
        }
        if (size == UNKNOWN || at + size > length)
            return NULL;
        if ((first & ID_MASK) == lcid)
            return bytes + at;
        at += size;
    }
    return NULL;
}

const uint8_t *bb_ccch_find(const uint8_t *bytes, int length)
{
    static const int lcids[] = {BB_LCID_CCCH_48, BB_LCID_CCCH, BB_LCID_REDCAP_CCCH_48, BB_LCID_REDCAP_CCCH};
    const uint8_t *sdu = NULL;
    for (int i = 0; !sdu && i < BB_COUNT(lcids); i++)
        sdu = bb_subpdu_find(BB_UPLINK, bytes, length, lcids[i]);
    return sdu;
}

uint8_t *bb_subpdu_write(enum bb_direction direction, uint8_t *at, int lcid, const uint8_t *payload, int length)
{
    *at++ = (uint8_t)lcid;
    if (size_of(direction, lcid) == IN_SUBHEADER)
        *at++ = (uint8_t)length;
    return length ? mempcpy(at, payload, (size_t)length) : at;
}

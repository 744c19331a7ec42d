#include "nr/transport.h"

#include "nr/dmrs.h"
#include "nr/ldpc_graph.h"

struct mcs {
    int bits_per_symbol;
    int rate;
};

/* TS 38.214 tables 5.1.3.1-1, -2 and -3. */
static const struct mcs qam64[] = {
    {2, 240},  {2, 314},  {2, 386},  {2, 502},  {2, 616},  {2, 758},  {2, 898},  {2, 1052}, {2, 1204}, {2, 1358},
    {4, 680},  {4, 756},  {4, 868},  {4, 980},  {4, 1106}, {4, 1232}, {4, 1316}, {6, 876},  {6, 932},  {6, 1034},
    {6, 1134}, {6, 1232}, {6, 1332}, {6, 1438}, {6, 1544}, {6, 1644}, {6, 1746}, {6, 1820}, {6, 1896}};
static const struct mcs qam256[] = {{2, 240},  {2, 386},  {2, 616},  {2, 898},  {2, 1204}, {4, 756},  {4, 868},
                                    {4, 980},  {4, 1106}, {4, 1232}, {4, 1316}, {6, 932},  {6, 1034}, {6, 1134},
                                    {6, 1232}, {6, 1332}, {6, 1438}, {6, 1544}, {6, 1644}, {6, 1746}, {8, 1365},
                                    {8, 1422}, {8, 1508}, {8, 1594}, {8, 1682}, {8, 1770}, {8, 1833}, {8, 1896}};
static const struct mcs qam64_low_se[] = {
    {2, 60},   {2, 80},  {2, 100}, {2, 128},  {2, 156},  {2, 198},  {2, 240},  {2, 314},  {2, 386}, {2, 502},
    {2, 616},  {2, 758}, {2, 898}, {2, 1052}, {2, 1204}, {4, 680},  {4, 756},  {4, 868},  {4, 980}, {4, 1106},
    {4, 1232}, {6, 876}, {6, 932}, {6, 1034}, {6, 1134}, {6, 1232}, {6, 1332}, {6, 1438}, {6, 1544}};

/* Tables 6.1.4.1-1 and -2, for transform precoding, with pi/2-BPSK. */
static const struct mcs dft_qam64[] = {{1, 480},  {1, 628},  {2, 386},  {2, 502},  {2, 616},  {2, 758},  {2, 898},
                                       {2, 1052}, {2, 1204}, {2, 1358}, {4, 680},  {4, 756},  {4, 868},  {4, 980},
                                       {4, 1106}, {4, 1232}, {4, 1316}, {6, 932},  {6, 1034}, {6, 1134}, {6, 1232},
                                       {6, 1332}, {6, 1438}, {6, 1544}, {6, 1644}, {6, 1746}, {6, 1820}, {6, 1896}};
static const struct mcs dft_qam64_low_se[] = {
    {1, 120},  {1, 160},  {1, 200},  {1, 256},  {1, 312},  {1, 396},  {2, 240},  {2, 314}, {2, 386}, {2, 502},
    {2, 616},  {2, 758},  {2, 898},  {2, 1052}, {2, 1204}, {2, 1358}, {4, 756},  {4, 868}, {4, 980}, {4, 1106},
    {4, 1232}, {4, 1316}, {4, 1398}, {4, 1544}, {6, 1134}, {6, 1232}, {6, 1332}, {6, 1544}};

struct mcs_table {
    const struct mcs *entries;
    int count;
};

/* Without transform precoding, and with it. */
static const struct mcs_table mcs_tables[][2] = {
    [BB_MCS_QAM64] = {{qam64, BB_COUNT(qam64)}, {dft_qam64, BB_COUNT(dft_qam64)}},
    [BB_MCS_QAM256] = {{qam256, BB_COUNT(qam256)}, {qam256, BB_COUNT(qam256)}},
    [BB_MCS_QAM64_LOW_SE] = {{qam64_low_se, BB_COUNT(qam64_low_se)}, {dft_qam64_low_se, BB_COUNT(dft_qam64_low_se)}},
};

/* TS 38.214 table 5.1.3.2-1. */
static const short small_sizes[] = {
    24,   32,   40,   48,   56,   64,   72,   80,   88,   96,   104,  112,  120,  128,  136,  144,  152,  160,  168,
    176,  184,  192,  208,  224,  240,  256,  272,  288,  304,  320,  336,  352,  368,  384,  408,  432,  456,  480,
    504,  528,  552,  576,  608,  640,  672,  704,  736,  768,  808,  848,  888,  928,  984,  1032, 1064, 1128, 1160,
    1192, 1224, 1256, 1288, 1320, 1352, 1416, 1480, 1544, 1608, 1672, 1736, 1800, 1864, 1928, 2024, 2088, 2152, 2216,
    2280, 2408, 2472, 2536, 2600, 2664, 2728, 2792, 2856, 2976, 3104, 3240, 3368, 3496, 3624, 3752, 3824};

int bb_mcs_count(enum bb_mcs_table table)
{
    return mcs_tables[table][0].count;
}

int bb_grant_mcs_count(const struct bb_grant *grant)
{
    return mcs_tables[grant->mcs_table][grant->transform_precoding].count;
}

/* The reserved entries end a table, with one for each of its modulations, and have no rate. */
static struct mcs mcs_of(const struct bb_grant *grant)
{
    struct mcs_table table = mcs_tables[grant->mcs_table][grant->transform_precoding];
    int highest = table.entries[table.count - 1].bits_per_symbol;
    struct mcs mcs = grant->mcs < table.count ? table.entries[grant->mcs]
                                              : (struct mcs){bb_max(highest - 2 * (BB_LAST_MCS - grant->mcs), 1), 0};
    return mcs.bits_per_symbol == 1 && !grant->pi2_bpsk ? (struct mcs){2, mcs.rate / 2} : mcs;
}

struct bb_tb_format bb_tb_format_resent(const struct bb_grant *grant, struct bb_tb_format first)
{
    return (struct bb_tb_format){first.tb_bytes, mcs_of(grant).bits_per_symbol, first.rate};
}

static int floor_log2(int64_t value)
{
    return 63 - __builtin_clzll((uint64_t)value | 1);
}

/* TS 38.214 5.1.3.2. `info` is N_info, in the units of a rate. */
static int transport_block_bits(int64_t info, int rate)
{
    if (info <= 3824 * BB_RATE_ONE) {
        int whole = (int)(info / BB_RATE_ONE), shift = bb_max(3, floor_log2(whole) - 6), i = 0;
        while (small_sizes[i] < whole >> shift << shift)
            i++;
        return small_sizes[i];
    }
    info -= 24 * BB_RATE_ONE;
    int64_t step = INT64_C(1) << (floor_log2(info) - 5);
    int bits = bb_max(3840, (int)((info + step / 2) / step * step / BB_RATE_ONE));
    int blocks = rate <= BB_RATE_ONE / 4 ? bb_ceil_div(bits + 24, 3816)
                 : bits > 8424           ? bb_ceil_div(bits + 24, 8424)
                                         : 1;
    return 8 * blocks * bb_ceil_div(bits + 24, 8 * blocks) - 24;
}

/* TS 38.212 6.2.2 and 5.2.2. */
static void segment(struct bb_transport *t, int rate)
{
    bool small = t->tb_bits <= 3824;
    t->graph = t->tb_bits <= 292 || (small && 100 * rate <= 67 * BB_RATE_ONE) || rate <= BB_RATE_ONE / 4 ? 2 : 1;
    t->tb_crc_bits = small ? 16 : 24;
    int bits = t->tb_bits + t->tb_crc_bits, largest = t->graph == 1 ? 8448 : 3840;
    t->blocks = bits <= largest ? 1 : bb_ceil_div(bits, largest - 24);
    t->block_bits = bits / t->blocks + (t->blocks > 1 ? 24 : 0);
    int columns = t->graph == 1 ? 22 : bits > 640 ? 10 : bits > 560 ? 9 : bits > 192 ? 8 : 6;
    t->lifting = bb_ceil_div(t->block_bits, columns);
    while (bb_ldpc_lifting_set(t->lifting) < 0)
        t->lifting++;
    t->info_bits = bb_ldpc_graph(t->graph)->info_columns * t->lifting;
}

/* TS 38.212 5.4.2.1, with R_LBRM = 2/3. */
static void place_in_buffer(struct bb_transport *t, const struct bb_grant *grant)
{
    static const int start_columns[2][4] = {{0, 17, 33, 56}, {0, 13, 25, 43}};
    int full = (t->graph == 1 ? 66 : 50) * t->lifting;
    t->buffer_bits = full;
    if (grant->tbs_lbrm_bytes)
        t->buffer_bits = (int)bb_min64(full, (int64_t)grant->tbs_lbrm_bytes * 8 * 3 / 2 / t->blocks);
    t->buffer_start = start_columns[t->graph - 1][grant->rv] * t->buffer_bits / full * t->lifting;
}

struct bb_tb_format bb_tb_format_of(const struct bb_grant *grant)
{
    struct mcs mcs = mcs_of(grant);
    int64_t counted_bits = (int64_t)bb_min(156, bb_grant_data_per_prb(grant)) * bb_grant_prb_count(grant) *
                           mcs.bits_per_symbol * grant->dmrs.layers;
    return (struct bb_tb_format){transport_block_bits(counted_bits * mcs.rate, mcs.rate) / 8, mcs.bits_per_symbol,
                                 mcs.rate};
}

struct bb_tb_format bb_grant_format(const struct bb_grant *grant)
{
    return bb_grant_gives_format(grant) ? grant->coding : bb_tb_format_of(grant);
}

int bb_lbrm_bytes(int bwp_prbs, bool with_qam256, int layers)
{
    static const int steps[] = {32, 66, 107, 135, 162, 217, 273}; /* table 5.4.2.1-1 */
    int step = 0;
    while (step < BB_COUNT(steps) - 1 && steps[step] < bwp_prbs)
        step++;
    int rate = 2 * 948;
    return transport_block_bits((int64_t)156 * steps[step] * (with_qam256 ? 8 : 6) * layers * rate, rate) / 8;
}

struct bb_transport bb_transport_of(const struct bb_grant *grant)
{
    struct bb_tb_format coding = bb_grant_format(grant);
    struct bb_transport t = {
        .bits_per_symbol = coding.bits_per_symbol,
        .layers = grant->dmrs.layers,
        .elements = bb_grant_data_per_prb(grant) * bb_grant_prb_count(grant),
    };
    if (grant->uci.without_data)
        return t;
    t.tb_bits = 8 * coding.tb_bytes;
    segment(&t, coding.rate);
    place_in_buffer(&t, grant);
    return t;
}

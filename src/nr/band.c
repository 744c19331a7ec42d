#include "nr/band.h"

#include <math.h>

// clang-format off
#define PAIRED(up_low, up_high, down_low, down_high) {{up_low, up_high}, {down_low, down_high}}
#define UNPAIRED(low, high) PAIRED(low, high, low, high)
#define CASE(letter, first, step, last) {BB_SSB_CASE_##letter, first, step, last}
// clang-format on

/* Tables 5.2-1, 5.2-2, 5.4.2.3-1, 5.4.3.3-1 and 5.4.3.3-2. The irregular rasters of case A in n34, n38 and n39 are left
 * out, as is that of n79's channels of under 40 MHz. */
const struct bb_band bb_bands[] = {
    {1, PAIRED(1920, 1980, 2110, 2170), false, {CASE(A, 5279, 1, 5419)}},
    {2, PAIRED(1850, 1910, 1930, 1990), false, {CASE(A, 4829, 1, 4969)}},
    {3, PAIRED(1710, 1785, 1805, 1880), false, {CASE(A, 4517, 1, 4693)}},
    {5, PAIRED(824, 849, 869, 894), false, {CASE(A, 2177, 1, 2230), CASE(B, 2183, 1, 2224)}},
    {7, PAIRED(2500, 2570, 2620, 2690), false, {CASE(A, 6554, 1, 6718)}},
    {8, PAIRED(880, 915, 925, 960), false, {CASE(A, 2318, 1, 2395)}},
    {12, PAIRED(699, 716, 729, 746), false, {CASE(A, 1828, 1, 1858)}},
    {13, PAIRED(777, 787, 746, 756), false, {CASE(A, 1871, 1, 1885)}},
    {14, PAIRED(788, 798, 758, 768), false, {CASE(A, 1901, 1, 1915)}},
    {18, PAIRED(815, 830, 860, 875), false, {CASE(A, 2156, 1, 2182)}},
    {20, PAIRED(832, 862, 791, 821), false, {CASE(A, 1982, 1, 2047)}},
    {24, PAIRED(1626.5, 1660.5, 1525, 1559), false, {CASE(A, 3818, 1, 3892), CASE(B, 3824, 1, 3886)}},
    {25, PAIRED(1850, 1915, 1930, 1995), false, {CASE(A, 4829, 1, 4981)}},
    {26, PAIRED(814, 849, 859, 894), false, {CASE(A, 2153, 1, 2230)}},
    {28, PAIRED(703, 748, 758, 803), false, {CASE(A, 1901, 1, 2002)}},
    {30, PAIRED(2305, 2315, 2350, 2360), false, {CASE(A, 5879, 1, 5893)}},
    {34, UNPAIRED(2010, 2025), false, {CASE(C, 5036, 1, 5050)}},
    {38, UNPAIRED(2570, 2620), false, {CASE(C, 6437, 1, 6538)}},
    {39, UNPAIRED(1880, 1920), false, {CASE(C, 4712, 1, 4789)}},
    {40, UNPAIRED(2300, 2400), false, {CASE(C, 5762, 1, 5989)}},
    {41, UNPAIRED(2496, 2690), true, {CASE(A, 6246, 3, 6717), CASE(C, 6252, 3, 6714)}},
    {48, UNPAIRED(3550, 3700), true, {CASE(C, 7884, 1, 7982)}},
    {50, UNPAIRED(1432, 1517), false, {CASE(C, 3590, 1, 3781)}},
    {51, UNPAIRED(1427, 1432), false, {CASE(A, 3572, 1, 3574)}},
    {53, UNPAIRED(2483.5, 2495), false, {CASE(A, 6215, 1, 6232)}},
    {65, PAIRED(1920, 2010, 2110, 2200), false, {CASE(A, 5279, 1, 5494)}},
    {66, PAIRED(1710, 1780, 2110, 2200), false, {CASE(A, 5279, 1, 5494), CASE(B, 5285, 1, 5488)}},
    {70, PAIRED(1695, 1710, 1995, 2020), false, {CASE(A, 4993, 1, 5044)}},
    {71, PAIRED(663, 698, 617, 652), false, {CASE(A, 1547, 1, 1624)}},
    {74, PAIRED(1427, 1470, 1475, 1518), false, {CASE(A, 3692, 1, 3790)}},
    {77, UNPAIRED(3300, 4200), true, {CASE(C, 7711, 1, 8329)}},
    {78, UNPAIRED(3300, 3800), true, {CASE(C, 7711, 1, 8051)}},
    {79, UNPAIRED(4400, 5000), true, {CASE(C, 8480, 16, 8880)}},
    {85, PAIRED(698, 716, 728, 746), false, {CASE(A, 1826, 1, 1858)}},
    {100, PAIRED(874.4, 880, 919.4, 925), false, {CASE(A, 2303, 1, 2307)}},
    {101, UNPAIRED(1900, 1910), false, {CASE(A, 4754, 1, 4768), CASE(C, 4760, 1, 4764)}},
    {104, UNPAIRED(6425, 7125), true, {CASE(C, 9882, 7, 10358)}},
    {257, UNPAIRED(26500, 29500), true, {CASE(D, 22388, 1, 22558)}},
    {258, UNPAIRED(24250, 27500), true, {CASE(D, 22257, 1, 22443)}},
    {260, UNPAIRED(37000, 40000), true, {CASE(D, 22995, 1, 23166)}},
    {261, UNPAIRED(27500, 28350), true, {CASE(D, 22446, 1, 22492)}},
    {0},
};

/* Table 5.4.2.1-1. */
static const struct range {
    int64_t first_hz;
    int first_arfcn, step_hz;
} ranges[] = {{0, 0, 5000}, {3000000000, 600000, 15000}, {24250080000, 2016667, 60000}};

static const struct range *range_of(int64_t hz)
{
    return &ranges[(hz >= ranges[1].first_hz) + (hz >= ranges[2].first_hz)];
}

const struct bb_band *bb_band_find(int number)
{
    const struct bb_band *band = bb_bands;
    while (band->number && band->number != number)
        band++;
    return band->number ? band : NULL;
}

int64_t bb_band_duplex_hz(const struct bb_band *band)
{
    return llround(1e6 * (band->mhz[BB_DOWNLINK][0] - band->mhz[BB_UPLINK][0]));
}

int64_t bb_band_raster_below(const struct bb_band *band, int scs_khz, int64_t hz, int *step_hz)
{
    *step_hz = 1000 * (!band->on_subcarriers ? 100 : bb_band_is_fr2(band) ? scs_khz : bb_min(scs_khz, 30));
    return hz - (hz - range_of(hz)->first_hz) % *step_hz;
}

int64_t bb_arfcn_hz(int arfcn)
{
    const struct range *range = &ranges[(arfcn >= ranges[1].first_arfcn) + (arfcn >= ranges[2].first_arfcn)];
    return range->first_hz + (int64_t)(arfcn - range->first_arfcn) * range->step_hz;
}

int bb_arfcn_of(int64_t hz)
{
    const struct range *range = range_of(hz);
    int64_t above = hz - range->first_hz;
    return above < 0 || above % range->step_hz ? -1 : range->first_arfcn + (int)(above / range->step_hz);
}

/* Table 5.4.3.1-1. Below 3 GHz, three lie 100 kHz apart in each 1.2 MHz. */
int64_t bb_gscn_hz(int gscn)
{
    enum { FROM_3_GHZ = 7499, FROM_FR2 = 22256 };
    if (gscn < FROM_3_GHZ)
        return INT64_C(1200000) * ((gscn + 1) / 3) + 50000 + INT64_C(100000) * ((gscn + 1) % 3);
    return gscn < FROM_FR2 ? ranges[1].first_hz + INT64_C(1440000) * (gscn - FROM_3_GHZ)
                           : ranges[2].first_hz + INT64_C(17280000) * (gscn - FROM_FR2);
}

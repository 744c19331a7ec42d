#include "tests/support/pucch_link.h"

#include "emulator/ue_pucch.h"
#include "kernels/pucch/cpu/stages.h"
#include "nr/pucch_format.h"
#include "phy/pipeline.h"
#include "phy/pucch/pucch.h"
#include "tests/support/test.h"

struct bb_cell pucch_cell(int antennas, int prbs)
{
    return (struct bb_cell){.pci = 7,
                            .scs_khz = 30,
                            .prbs = prbs,
                            .antennas = antennas,
                            .fft_size = bb_default_fft_size(prbs),
                            .sample_format = BB_SAMPLES_CF32,
                            .max_layers = 1};
}

static void draw_bits(struct bb_random *random, struct bb_pucch *pucch)
{
    int *bits = pucch->bits;
    if (pucch->format < 2) {
        bits[BB_UCI_HARQ] = bb_random_below(random, 3);
        bits[BB_UCI_SR] = bb_random_below(random, 2);
        return;
    }
    int most = bb_max(bb_pucch_coded_bits(pucch) / 2 >> bb_random_below(random, 4), 6);
    bits[BB_UCI_HARQ] = bb_random_below(random, bb_min(most / 2, 20));
    bits[BB_UCI_SR] = bb_random_below(random, 3);
    bits[BB_UCI_CSI1] = bb_random_below(random, most / 2);
    if (pucch->format > 2 && bb_random_below(random, 3) == 0) {
        bits[BB_UCI_CSI2] = bb_random_below(random, most / 2);
        pucch->max_code_rate = bb_random_below(random, 2) ? 0.35 : 0.6;
    }
}

/* Whether neither part has much over half a bit for each coded bit. */
static bool is_modest(const struct bb_pucch *pucch)
{
    struct bb_uci_code codes[BB_PUCCH_PARTS] = {0};
    if (pucch->format >= 2)
        bb_pucch_codes(pucch, codes);
    return 5 * (codes[0].bits + bb_uci_crc_bits(codes[0].bits)) <= 3 * codes[0].coded_bits &&
           5 * (codes[1].bits + bb_uci_crc_bits(codes[1].bits)) <= 3 * codes[1].coded_bits;
}

struct bb_pucch random_pucch(struct bb_random *random, const struct bb_cell *cell, int format)
{
    for (;;) {
        struct bb_pucch pucch = {.format = format, .prbs = 1};
        pucch.rnti = 1 + bb_random_below(random, 65519);
        if (format == 2 || format == 3)
            pucch.prbs += bb_random_below(random, bb_min(cell->prbs, BB_PUCCH_MAX_PRBS));
        pucch.prb_start = bb_random_below(random, cell->prbs - pucch.prbs + 1);
        pucch.second_hop_prb.given = bb_random_below(random, 2);
        pucch.second_hop_prb.value = bb_random_below(random, cell->prbs - pucch.prbs + 1);
        pucch.symbols = format == 0 || format == 2 ? 1 + bb_random_below(random, 2) : 4 + bb_random_below(random, 11);
        pucch.symbol_start = bb_random_below(random, BB_SYMBOLS - pucch.symbols + 1);
        pucch.group_hopping = (enum bb_group_hopping)bb_random_below(random, 3);
        pucch.hopping_id = bb_random_below(random, 1024);
        pucch.cyclic_shift = bb_random_below(random, BB_SUBCARRIERS);
        pucch.occ_length = 2 << bb_random_below(random, 2);
        pucch.occ_index = bb_random_below(random, format == 4 ? pucch.occ_length : pucch.symbols / 2 + 1);
        pucch.additional_dmrs = bb_random_below(random, 2);
        pucch.pi2_bpsk = bb_random_below(random, 2);
        pucch.scrambling_id = bb_random_below(random, 1024);
        pucch.dmrs_id = bb_random_below(random, 65536);
        draw_bits(random, &pucch);
        struct bb_grant_fault fault;
        if (bb_pucch_check(cell, 0, &pucch, &fault) && is_modest(&pucch))
            return pucch;
    }
}

struct pucch_link *pucch_link_open(const struct bb_cell *cell, struct bb_channel_options channel, uint64_t seed)
{
    struct pucch_link *link = calloc(1, sizeof *link);
    if (!link)
        abort();
    link->cell = *cell;
    link->random.state = seed;
    link->channel = bb_channel_create(&link->cell, &channel);
    link->layer = calloc(bb_grid_index(1, cell->prbs, 0, 0), sizeof *link->layer);
    link->grid = calloc(bb_grid_index(cell->antennas, cell->prbs, 0, 0), sizeof *link->grid);
    link->receptions = malloc(bb_buffer_bytes(cell, BB_BUFFER_PUCCH_RESULTS, false));
    assert_true(bb_cpu_init(&link->cpu, bb_cpu_best_loops()) && link->channel && link->layer && link->grid &&
                link->receptions);
    bb_noise_make(&link->noise, &link->random, 1);
    return link;
}

void pucch_link_close(struct pucch_link *link)
{
    bb_cpu_free(&link->cpu);
    bb_channel_destroy(link->channel);
    free(link->layer);
    free(link->grid);
    free(link->receptions);
    free(link);
}

void pucch_link_begin(struct pucch_link *link)
{
    bb_request_clear(&link->request, bb_random_below(&link->random, 1000));
    bb_noise_draw(&link->noise, &link->random, link->grid, bb_grid_index(link->cell.antennas, link->cell.prbs, 0, 0));
}

/* Sends the layer, and leaves it zeros. */
static void pass(struct pucch_link *link, double snr_db)
{
    float amplitude = powf(10, (float)snr_db / 20);
    bb_channel_draw(link->channel, &link->random, 0, 1);
    for (int prb = 0; prb < link->cell.prbs; prb++) {
        struct bb_complex *values = link->layer + bb_grid_index(1, prb, 0, 0);
        static const struct bb_complex zeros[BB_PRB_ELEMENTS];
        if (memcmp((const char *)values, (const char *)zeros, sizeof zeros) == 0)
            continue;
        for (int i = 0; i < BB_PRB_ELEMENTS; i++)
            values[i] = bb_cscale(values[i], amplitude);
        bb_channel_pass(link->channel, &link->cpu, prb, link->layer, link->grid);
        memset(values, 0, BB_PRB_ELEMENTS * sizeof *values);
    }
}

void pucch_link_add(struct pucch_link *link, const struct bb_pucch *pucch, double snr_db)
{
    struct bb_uci *uci = &link->sent[link->request.count];
    struct bb_grant_fault fault;
    if (!bb_request_add(&link->request, &link->cell, &(struct bb_pdu){BB_PUCCH, .pucch = *pucch}, &fault))
        fail_msg("%s: %s", fault.key, fault.reason);
    bb_draw_pucch_uci(&link->random, pucch, uci);
    if (!isnan(snr_db))
        pucch_link_send(link, pucch, uci, snr_db);
}

void pucch_link_send(struct pucch_link *link, const struct bb_pucch *pucch, const struct bb_uci *uci, double snr_db)
{
    if (bb_ue_send_pucch(&link->cell, link->request.number, pucch, uci, link->layer))
        pass(link, snr_db);
}

void pucch_link_interfere(struct pucch_link *link, double inr_db)
{
    for (size_t i = 0; i < bb_grid_index(1, link->cell.prbs, 0, 0); i++)
        link->layer[i] = bb_pucch_qpsk((unsigned)bb_random_below(&link->random, 4));
    pass(link, inr_db);
}

void pucch_link_receive(struct pucch_link *link, const struct bb_cpu_loops *loops, float gain)
{
    for (size_t i = 0; gain != 1 && i < bb_grid_index(link->cell.antennas, link->cell.prbs, 0, 0); i++)
        link->grid[i] = bb_cscale(link->grid[i], gain);
    bb_plan_request(&link->plan, &link->cell, &link->request);
    void *buffers[BB_BUFFERS] = {
        [BB_BUFFER_PLAN] = &link->plan, [BB_BUFFER_GRID] = link->grid, [BB_BUFFER_PUCCH_RESULTS] = link->receptions};
    struct bb_work work = bb_work_make(&link->cell, bb_tables(), buffers);
    bb_cpu_pucch(&(struct bb_cpu){loops, link->cpu.scratch}, &work,
                 (struct bb_range){0, link->request.count, 0, BB_SYMBOLS});
    link->results.cell = &link->cell;
    link->results.host = buffers;
    link->results.number = link->request.number;
    bb_pucch_report(&link->results);
    link->results.host = NULL;
}

bool same_uci(const struct bb_uci *sent, const struct bb_uci *received)
{
    for (int kind = 0; kind < BB_UCI_KINDS; kind++) {
        const struct bb_uci_field *a = &sent->fields[kind], *b = &received->fields[kind];
        if (a->count != b->count || a->ok != b->ok ||
            memcmp(a->words, b->words, (size_t)bb_ceil_div(a->count, 32) * sizeof *a->words) != 0)
            return false;
    }
    return true;
}

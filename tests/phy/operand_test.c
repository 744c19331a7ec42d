/* Operands against a definition that asks of every element whether the piece holds it. */
#include "phy/pipeline.h"

#include <stdlib.h>

#include "kernels/pucch/buffers.h"
#include "phy/prach/carry.h"
#include "phy/prach/parts.h"
#include "slot/used_prbs.h"
#include "tests/support/pieces.h"
#include "tests/support/pucch_link.h"
#include "tests/support/random_access.h"
#include "tests/support/reserved.h"
#include "tests/support/test.h"

struct marks {
    const struct bb_cell *cell;
    const struct bb_plan *plan;
    uint8_t *at;  /* how often each byte of one buffer is taken */
    size_t bytes; /* of all its banks */
    int operands;
};

static void mark(struct marks *marks, size_t offset, size_t bytes)
{
    assert_true(offset + bytes <= marks->bytes);
    for (size_t i = offset; i < offset + bytes; i++)
        marks->at[i]++;
}

static bool mark_operand(void *context, const struct bb_strided *operand)
{
    struct marks *marks = context;
    assert_true(operand->row_bytes > 0 && operand->rows > 0 && operand->planes > 0);
    assert_true(operand->rows == 1 || operand->row_stride > operand->row_bytes);
    assert_true(operand->planes == 1 ||
                (operand->rows > 1 && operand->plane_stride > (size_t)operand->rows * operand->row_stride));
    for (int row = 0; row < operand->rows * operand->planes; row++)
        mark(marks, bb_row_offset(operand, row), operand->row_bytes);
    assert_true(bb_row_offset(operand, operand->rows * operand->planes - 1) + operand->row_bytes <=
                bb_buffer_bytes(marks->cell, operand->buffer, true));
    marks->operands++;
    return true;
}

static bool within(struct bb_span span, int value)
{
    return value >= span.first && value < span.end;
}

/* Walks through a user's elements in the order in which they were sent. */
static void mark_coded(struct marks *marks, enum bb_buffer buffer, const struct bb_user *user, struct bb_tiles tiles)
{
    int bits = user->transport.layers * user->transport.bits_per_symbol, sent = 0, block = 0;
    int first = buffer == BB_BUFFER_LLRS ? user->first_llr : user->first_point;
    int per_byte = buffer == BB_BUFFER_LLRS ? 1 : user->transport.bits_per_symbol;
    for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
        for (int prb = user->grant.prb_start; prb < user->grant.prb_start + user->grant.prbs; prb++)
            for (int i = 0; i < bb_popcount(bb_user_data_subcarriers(marks->plan, user, prb, symbol));
                 i++, sent += bits) {
                block += sent == bb_code_block_start(&user->transport, block + 1);
                if (tiles.symbols >> symbol & 1 && within(tiles.prbs, prb) &&
                    within(tiles.blocks, user->first_block + block))
                    mark(marks, (size_t)first + (size_t)(sent / per_byte), (size_t)(bits / per_byte));
            }
}

static void mark_user(struct marks *marks, enum bb_buffer buffer, int index, struct bb_tiles tiles)
{
    const struct bb_user *user = &marks->plan->users[index];
    size_t share = (size_t)bb_code_block_bytes(&user->transport), value = sizeof(struct bb_complex);
    if (buffer == BB_BUFFER_LLRS || buffer == BB_BUFFER_QAM_INDICES)
        mark_coded(marks, buffer, user, tiles);
    if (buffer == BB_BUFFER_TRACKS)
        mark(marks, sizeof(struct bb_track) * BB_MAX_USER_LAYERS * index, sizeof(struct bb_track) * BB_MAX_USER_LAYERS);
    if (buffer == BB_BUFFER_UCI)
        mark(marks, index * sizeof(struct bb_decoded_uci), sizeof(struct bb_decoded_uci));
    if (buffer == BB_BUFFER_DMRS_STATS)
        mark(marks, index * sizeof(struct bb_dmrs_stats), sizeof(struct bb_dmrs_stats));
    if (buffer == BB_BUFFER_DUMP_POINTS)
        mark(marks, user->first_point * value, value * user->transport.elements * user->transport.layers);
    for (int block = 0; block < user->transport.blocks; block++) {
        if (buffer == BB_BUFFER_BYTES && within(tiles.blocks, user->first_block + block))
            mark(marks, user->first_byte + block * share, share);
        if (buffer == BB_BUFFER_BLOCK_STATUS && within(tiles.blocks, user->first_block + block))
            mark(marks, (user->first_block + block) * sizeof(struct bb_code_block_status),
                 sizeof(struct bb_code_block_status));
    }
}

static void mark_sounding(struct marks *marks, int bank, int port, int prb)
{
    size_t row = marks->cell->antennas * sizeof(struct bb_complex);
    mark(marks, (((size_t)bank * marks->cell->srs_ports + port) * marks->cell->prbs + prb) * row, row);
}

static void mark_prb(struct marks *marks, enum bb_buffer buffer, int prb, unsigned symbols, enum bb_layout order)
{
    const struct bb_cell *cell = marks->cell;
    size_t room = marks->bytes / cell->prbs, value = sizeof(struct bb_complex);
    size_t matrix = value * cell->max_layers * bb_cell_streams(cell);
    if (buffer == BB_BUFFER_BEAMS || buffer == BB_BUFFER_SINR || buffer == BB_BUFFER_INTERFERENCE)
        mark(marks, prb * room, room);
    for (int beam = 0; buffer == BB_BUFFER_BEAM_GRID && beam < bb_cell_beams(cell); beam++)
        BB_EACH_BIT (symbol, symbols)
            mark(marks, bb_grid_index(bb_cell_beams(cell), prb, beam, symbol) * value, BB_SUBCARRIERS * value);
    if (buffer == BB_BUFFER_WEIGHTS)
        mark(marks, prb * room,
             sizeof(struct bb_prb_noise) + value * BB_PRB_ELEMENTS * bb_weight_entries(marks->plan->most_layers));
    for (int row = 0; buffer == BB_BUFFER_POINTS && row < 2 * marks->plan->most_layers; row++)
        BB_EACH_BIT (symbol, symbols)
            mark(marks, prb * room + bb_grid_index(0, 0, row, symbol) * value, BB_SUBCARRIERS * value);
    for (int term = 0; buffer == BB_BUFFER_CHANNEL && term < bb_plan_terms(marks->plan); term++)
        for (int k = 0; k < BB_SUBCARRIERS; k++) {
            int place = order == BB_LAYOUT_CPU ? term * BB_SUBCARRIERS + k : k * BB_MAX_TERMS + term;
            mark(marks, prb * room + place * matrix, matrix);
        }
}

static void mark_row(struct marks *marks, enum bb_buffer buffer, int antenna, int symbol, struct bb_span prbs)
{
    const struct bb_cell *cell = marks->cell;
    size_t row = bb_cell_row_offset(cell, symbol, antenna), value = sizeof(struct bb_complex);
    if (buffer == BB_BUFFER_SAMPLES && cell->split == BB_SPLIT_8)
        mark(marks, row, bb_cell_row_offset(cell, 0, 1));
    if (buffer == BB_BUFFER_CLIPS && cell->split == BB_SPLIT_8)
        mark(marks, sizeof(uint32_t) * (symbol * cell->antennas + antenna), sizeof(uint32_t));
    for (int prb = prbs.first; prb < prbs.end; prb++) {
        if (buffer == BB_BUFFER_SAMPLES && cell->split == BB_SPLIT_7_2 &&
            bb_plan_used_tiles(marks->plan, (struct bb_range){prb, 1, symbol, 1}))
            mark(marks, row + prb * bb_cell_prb_bytes(cell), bb_cell_prb_bytes(cell));
        if (buffer == BB_BUFFER_GRID)
            mark(marks, bb_grid_index(cell->antennas, prb, antenna, symbol) * value, BB_SUBCARRIERS * value);
    }
}

static void mark_page(struct marks *marks, int page, int antenna)
{
    if (page != BB_NO_PRACH_PAGE)
        mark(marks, bb_prach_page_index(marks->cell, page, antenna) * sizeof(float), BB_PRACH_LONG_ROW * sizeof(float));
}

/* The rows that `prach_demodulate` reads and writes for an antenna. */
static void mark_branches(struct marks *marks, enum bb_buffer buffer, const struct bb_planned_prach *own, int antenna)
{
    size_t row = (size_t)bb_prach_row_values(own->half) * sizeof(float);
    for (int segment = 0; segment < own->segments; segment++) {
        if (buffer == BB_BUFFER_PRACH_BINS && own->ends)
            mark(marks, own->first_value * sizeof(float) + (antenna * own->segments + segment) * row, row);
        if (buffer == BB_BUFFER_PRACH_LATER)
            mark_page(marks, own->later[segment], antenna);
    }
    for (int part = 0; buffer == BB_BUFFER_PRACH_EARLIER && part < own->earlier_count; part++)
        mark_page(marks, own->earlier[part].page, antenna);
}

static void mark_control(struct marks *marks, enum bb_buffer buffer, struct bb_span antennas)
{
    const struct bb_plan *plan = marks->plan;
    for (int i = 0; buffer == BB_BUFFER_PUCCH_RESULTS && i < plan->lists[BB_PUCCH].count; i++) {
        const struct bb_planned_pucch *own = &bb_plan_pucchs(plan)[i];
        const int *bits = own->pdu.bits;
        int words = bb_ceil_div(bits[BB_UCI_HARQ] + bits[BB_UCI_SR] + bits[BB_UCI_CSI1], 32) +
                    bb_ceil_div(bits[BB_UCI_CSI2], 32);
        mark(marks, (size_t)own->result_start, sizeof(struct bb_pucch_reception) + words * sizeof(uint32_t));
    }
    for (int i = 0; i < plan->lists[BB_PRACH].count; i++) {
        size_t peaks = BB_PREAMBLES * sizeof(struct bb_prach_peak);
        if (buffer == BB_BUFFER_PREAMBLES)
            mark(marks, i * peaks, peaks);
        for (int antenna = antennas.first; antenna < antennas.end; antenna++)
            mark_branches(marks, buffer, &bb_plan_prachs(plan)[i], antenna);
    }
}

static void mark_by_definition(struct marks *marks, enum bb_buffer buffer, struct bb_tiles tiles, enum bb_layout order)
{
    if (buffer == BB_BUFFER_SIC_STATUS || buffer == BB_BUFFER_SIC_BYTES)
        buffer = buffer == BB_BUFFER_SIC_BYTES ? BB_BUFFER_BYTES : BB_BUFFER_BLOCK_STATUS;
    if (buffer == BB_BUFFER_PLAN || buffer == BB_BUFFER_ANTENNA_WEIGHTS || buffer == BB_BUFFER_DUMP_CHANNEL)
        mark(marks, 0, buffer == BB_BUFFER_PLAN ? bb_plan_bytes(marks->plan) : marks->bytes);
    mark_control(marks, buffer, tiles.antennas);
    for (int region = 0; buffer == BB_BUFFER_BUNDLES && region < marks->plan->region_count; region++)
        for (int stream = 0; stream < marks->plan->most_layers; stream++)
            if (within(tiles.prbs, marks->plan->regions[region].prb_start))
                mark(marks, bb_bundle_offset(marks->cell, stream, region), (size_t)bb_beam_stride(marks->cell));
    for (int user = 0; user < marks->plan->user_count; user++)
        mark_user(marks, buffer, user, tiles);
    for (int prb = tiles.prbs.first; prb < tiles.prbs.end; prb++)
        mark_prb(marks, buffer, prb, tiles.symbols, order);
    if (buffer == BB_BUFFER_CLIPS && marks->cell->split == BB_SPLIT_7_2)
        BB_EACH_BIT (symbol, tiles.symbols)
            for (int prb = tiles.prbs.first; prb < tiles.prbs.end; prb++)
                mark(marks, sizeof(uint32_t) * (symbol * marks->cell->prbs + prb), sizeof(uint32_t));
    for (int port = 0; buffer == BB_BUFFER_SRS_CHANNEL && port < marks->cell->srs_ports; port++)
        for (int prb = tiles.prbs.first; prb < tiles.prbs.end; prb++)
            if (marks->plan->banks[port] != BB_NO_BANK && within(tiles.blocks, port))
                mark_sounding(marks, marks->plan->banks[port], port, prb);
    for (int i = 0; buffer == BB_BUFFER_NEW_SRS_CHANNEL && i < marks->plan->srs_count; i++)
        for (int prb = tiles.prbs.first; prb < tiles.prbs.end; prb++)
            mark_sounding(marks, marks->plan->srs[i].bank, marks->plan->srs[i].index, prb);
    for (int antenna = tiles.antennas.first; antenna < tiles.antennas.end; antenna++)
        for (int symbol = 0; symbol < BB_SYMBOLS; symbol++)
            if (tiles.symbols >> symbol & 1)
                mark_row(marks, buffer, antenna, symbol, tiles.prbs);
}

/* Returns how many operands there are: none of a buffer that the cell does not have. */
static int check(const struct bb_cell *cell, const struct bb_plan *plan, enum bb_buffer buffer, struct bb_tiles tiles,
                 enum bb_layout order)
{
    size_t bytes = bb_buffer_bytes(cell, buffer, true), taken = 0;
    if (!bytes)
        return 0;
    struct marks found = {cell, plan, calloc(bytes, 1), bytes, 0}, wanted = found;
    wanted.at = calloc(bytes, 1);
    if (!found.at || !wanted.at)
        abort();
    struct bb_piece piece = {BB_BIT(buffer), tiles};
    assert_true(bb_piece_visit(cell, plan, piece, order, mark_operand, &found));
    mark_by_definition(&wanted, buffer, tiles, order);
    if (memcmp(found.at, wanted.at, bytes) != 0)
        fail_msg("the operands of buffer %d are not its piece", buffer);
    for (size_t i = 0; i < bytes; i++)
        taken += found.at[i];
    assert_int_equal(taken, piece_bytes(cell, plan, piece));
    free(found.at);
    free(wanted.at);
    return found.operands;
}

static struct bb_plan plan;

/* Nothing of these may be taken in a slot without PUCCH or PRACH. */
static const bb_buffer_set control_buffers =
    BB_ON(PUCCH_RESULTS) | BB_ON(PRACH_BINS) | BB_ON(PRACH_EARLIER) | BB_ON(PRACH_LATER) | BB_ON(PREAMBLES);

/* Runs of ports are in one bank, or are not wanted. */
static void choose_ports(struct bb_cell *cell, struct bb_random *random)
{
    cell->srs_ports = bb_random_below(random, 4) ? 1 + bb_random_below(random, 8) : BB_MAX_SRS_PORTS;
    for (int port = 0, bank = 0; port < cell->srs_ports; port++) {
        bank = bb_random_below(random, 2) ? bank : bb_random_below(random, BB_SRS_BANKS + 1) + BB_NO_BANK;
        plan.banks[port] = (int8_t)bank;
        if (bb_random_below(random, 3))
            plan.srs[plan.srs_count++] = (struct bb_srs_port){.index = (int16_t)port, .bank = (int8_t)bb_max(bank, 0)};
    }
}

TEST(operands_hold_each_byte_of_a_piece_once_and_no_other)
{
    struct bb_random random = {1};
    bb_buffer_set seen = 0;
    for (int round = 0; round < (full_tests() ? 3000 : 200); round++) {
        struct scene *scene = scene_create(1 + bb_random_below(&random, 40), 1 + bb_random_below(&random, 6));
        scene->cell.beams = round % 3 ? 0 : bb_ceil_div(scene->cell.antennas, 2);
        scene->cell.max_layers = bb_cell_streams(&scene->cell);
        scene->cell.split = round % 5 ? BB_SPLIT_8 : BB_SPLIT_7_2;
        scene->cell.iq_bits = 9;
        scene->cell.detector = BB_DETECTOR_IRC;
        scene->cell.sic = true;
        scene_randomize(scene, &random);
        if (!scene->cell.beams) {
            scene->cell.direction = (enum bb_direction)bb_random_below(&random, BB_DIRECTIONS);
            scene->cell.weighting = (enum bb_weighting)bb_random_below(&random, 2);
            scene->cell.prb_group = 2;
        }
        if (round % 4 > 1)
            scene_reserve_randomly(scene, &random);
        scene_plan(scene, &scene->reserved, &plan);
        choose_ports(&scene->cell, &random);
        struct bb_tiles tiles = random_tiles(&scene->cell, &plan, &random);
        for (enum bb_buffer buffer = 0; buffer < BB_BUFFERS; buffer++)
            seen |= (bb_buffer_set)(check(&scene->cell, &plan, buffer, tiles, (enum bb_layout)(round % 2)) > 0)
                    << buffer;
        scene->cell.array = 2 * scene->cell.antennas;
        scene->cell.weight_bits = 9;
        seen |= check(&scene->cell, &plan, BB_BUFFER_BUNDLES, tiles, (enum bb_layout)0) ? BB_ON(BUNDLES) : 0;
        free(scene);
    }
    assert_int_equal(seen | BB_ON(SOFT) | BB_ON(KEPT_LLRS), BB_ALL_BUFFERS & ~control_buffers);
}

/* Each round has a long occasion, for as many slots as it spans, and a short one and PUCCHs in each of those. */
TEST(the_control_channels_buffers_are_held_likewise)
{
    static struct bb_slot_request request;
    static struct bb_prach_pages pages;
    struct bb_random random = {2};
    struct bb_grant_fault fault;
    bb_buffer_set seen = 0;
    for (int round = 0; round < 8; round++) {
        struct bb_cell cell = access_cell(15 << round / 4, 24, 1 + round % 3);
        struct bb_prach_carry carry = {0};
        struct bb_pdu first = {BB_PRACH, .prach = access_occasion(&cell, round % 4, &random)};
        memset(&pages, 0, sizeof pages);
        for (int slot = 0; slot < bb_prach_slots(&cell, &first.prach, 0); slot++) {
            bb_request_clear(&request, slot);
            assert_true(slot > 0 || bb_request_add(&request, &cell, &first, &fault));
            bb_prach_carry_on(&carry, &cell, &request);
            struct bb_pdu pdu = {BB_PRACH, .prach = access_occasion(&cell, BB_PRACH_B4, &random)};
            bb_request_add(&request, &cell, &pdu, &fault); /* unless it overlaps */
            for (int format = 0; format < 5; format++) {
                pdu = (struct bb_pdu){BB_PUCCH, .pucch = random_pucch(&random, &cell, format)};
                assert_true(bb_request_add(&request, &cell, &pdu, &fault));
            }
            bb_plan_request(&plan, &cell, &request);
            bb_prach_pages_assign(&pages, &plan, &cell);
            struct bb_tiles tiles = random_tiles(&cell, &plan, &random);
            for (enum bb_buffer buffer = 0; buffer < BB_BUFFERS; buffer++)
                if (control_buffers & BB_BIT(buffer) && check(&cell, &plan, buffer, tiles, BB_LAYOUT_CPU))
                    seen |= BB_BIT(buffer);
        }
    }
    assert_int_equal(seen, control_buffers);
}

TEST(a_whole_buffer_is_one_operand)
{
    for (int kind = 0; kind < 3; kind++) {
        struct scene *scene = scene_create(20, 4);
        scene->cell.prb_group = 4;
        if (kind == 0)
            scene_add(scene, 20, 0, 2);
        else
            scene_crowd(scene, 20, 1, 2);
        scene->cell.direction = kind == 2 ? BB_DOWNLINK : BB_UPLINK;
        bb_plan_users(&plan, &scene->cell, 0, scene->grants, scene->count, &scene->sounding);
        struct bb_tiles all = tiles_of_slot(&scene->cell, &plan);
        for (enum bb_buffer buffer = 0; buffer < BB_BUFFERS; buffer++)
            assert_int_equal(check(&scene->cell, &plan, buffer, all, BB_LAYOUT_CPU),
                             bb_buffer_bytes(&scene->cell, buffer, true) > 0 && !(control_buffers & BB_BIT(buffer)));
        free(scene);
    }
}

static bool keep_operand(void *context, const struct bb_strided *operand)
{
    struct bb_strided *kept = context;
    assert_int_equal(kept->rows, 0);
    *kept = *operand;
    return true;
}

TEST(soft_bits_are_the_used_part_of_the_pages_of_one_holder)
{
    struct scene *scene = scene_create(24, 4);
    for (int user = 0; user < 4; user++)
        scene_add(scene, 28, user, 1);
    bb_plan_make(&plan, &scene->cell, 0, scene->grants, scene->count);
    /* Each has three code blocks of 22 columns of 320. The first has no earlier transmission. */
    for (int user = 0; user < 4; user++)
        plan.users[user].soft = (struct bb_soft){2, .first_page = 10 * user, .holder = 1 + (user == 1), .rows = 0xfff,
                                                 .earlier_rows = user ? 0x4f : 0};
    struct bb_piece piece = bb_held_piece(BB_ON(SOFT), bb_span_of(0, 9), 1);
    struct bb_strided found = {0};
    assert_true(bb_piece_visit(&scene->cell, &plan, piece, BB_LAYOUT_CPU, keep_operand, &found));
    assert_true(found.rows == 3 && found.offset == 20 * 26176 && found.row_stride == 26176);
    assert_int_equal(found.row_bytes, 64 + (22 + 7) * 320);
    assert_int_equal(piece_bytes(&scene->cell, &plan, piece), 3 * found.row_bytes);
    free(scene);
}

static bool refuse(void *context, const struct bb_strided *operand)
{
    *(int *)context += operand->rows > 0;
    return false;
}

TEST(a_visitor_can_end_the_visit)
{
    struct scene *scene = scene_create(20, 4);
    scene_add(scene, 20, 0, 2);
    bb_plan_make(&plan, &scene->cell, 0, scene->grants, scene->count);
    struct bb_piece piece = {0, tiles_of_slot(&scene->cell, &plan)};
    piece.tiles.symbols = 0x2222;
    for (enum bb_buffer buffer = 0; buffer <= BB_BUFFER_LLRS; buffer++) {
        int visits = 0;
        piece.buffers = BB_BIT(buffer) | BB_ON(BYTES);
        assert_false(bb_piece_visit(&scene->cell, &plan, piece, BB_LAYOUT_CPU, refuse, &visits));
        assert_int_equal(visits, 1);
    }
    free(scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operands_hold_each_byte_of_a_piece_once_and_no_other),
        cmocka_unit_test(the_control_channels_buffers_are_held_likewise),
        cmocka_unit_test(a_whole_buffer_is_one_operand),
        cmocka_unit_test(soft_bits_are_the_used_part_of_the_pages_of_one_holder),
        cmocka_unit_test(a_visitor_can_end_the_visit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

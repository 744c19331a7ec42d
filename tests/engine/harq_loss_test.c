/* A property: whatever is lost between a user, its MAC and the engine, a block that comes out as good is the one that
 * was sent in that slot. The grants come from a file or over FAPI, in seeded random sequences. */
#include <stdlib.h>

#include "base/clock.h"
#include "config/grants_file.h"
#include "engine/state.h"
#include "mac/param_config.h"
#include "mac/sch_pdu.h"
#include "mac/session.h"
#include "nr/pattern.h"
#include "tests/support/scene.h"
#include "tests/support/test.h"

enum { PRBS = 24, PROCESSES = 2, STEPS = 60, FIRST_SLOT = 100, RNTI = 7, PAGES = 16 };

enum mishap {
    NONE,
    SLOT_LOST,  /* missing from the capture, or without a buffer */
    GIVEN_UP,   /* once it has begun */
    GRANT_LOST, /* the line is missing, or the request never comes */
    USER_SILENT,
    DEVICE_FAILS, /* once in a sequence, before the slot */
    /* Over FAPI. */
    REQUEST_LATE,
    REQUEST_CUT,
    MAC_STOPS,
    MAC_RECONNECTS,
    RADIO_RESTARTS,
    MISHAPS,
};

enum strength { STRONG, MARGINAL, FAINT, STRENGTHS };

struct step {
    struct bb_grant grant;
    uint32_t block;
    enum mishap mishap;
    enum strength strength;
};

static struct rig {
    struct bb_config *config;
    const struct bb_cell *cell;
    struct bb_engine *engine;
    struct bb_emulator *air[STRENGTHS];
    struct bb_session *session;
    struct step steps[STEPS];
    const struct step *step;
    bool device_failed;
    int good, combined, after_a_gap; /* blocks; the last are those whose first transmission was not decoded */
    bool first_seen[PROCESSES];
} rig;

static struct bb_error error;

/* A process keeps its size, or its blocks could be told apart by that. */
static void draw_steps(uint64_t seed, enum mishap mishaps, int prbs, int mcs)
{
    struct bb_random random = {seed};
    uint32_t blocks[PROCESSES] = {0};
    for (struct step *step = rig.steps; step < rig.steps + STEPS; step++) {
        struct bb_grant *grant = &step->grant;
        *grant = bb_grant_default(rig.cell);
        grant->rnti = RNTI;
        grant->prbs = prbs;
        grant->mcs = mcs;
        grant->harq_id = bb_random_below(&random, PROCESSES);
        grant->retransmission = blocks[grant->harq_id] && bb_random_below(&random, 3);
        grant->rv = grant->retransmission && bb_random_below(&random, 2) ? bb_random_below(&random, 4) : 0;
        if (!grant->retransmission)
            blocks[grant->harq_id] = (uint32_t)(step - rig.steps + 1);
        step->block = blocks[grant->harq_id];
        bool unlucky = bb_random_below(&random, 4) < (grant->retransmission ? 1 : 2);
        enum mishap any = (enum mishap)(1 + bb_random_below(&random, (int)mishaps - 1));
        step->mishap = !unlucky ? NONE : bb_random_below(&random, 4) ? any : GRANT_LOST;
        step->strength = (enum strength)bb_random_below(&random, STRENGTHS);
    }
}

static void check(void *context, const struct bb_slot_result *result)
{
    static uint8_t sent[PRBS * BB_PRB_ELEMENTS];
    (void)context;
    const struct bb_block *block = result->blocks;
    bb_test_block(RNTI, rig.step->block, sent, block->tb_bits / 8);
    if (block->crc_ok &&
        (rig.step->mishap == USER_SILENT || memcmp(block->payload, sent, (size_t)block->tb_bits / 8) != 0))
        fail_msg("step %d gave a block that was not sent", (int)(rig.step - rig.steps));
    rig.first_seen[block->harq_id] |= !rig.step->grant.retransmission;
    rig.good += block->crc_ok;
    rig.combined += block->crc_ok && block->transmissions > 1;
    rig.after_a_gap += block->crc_ok && !rig.first_seen[block->harq_id];
    if (result->tag)
        bb_tti_finish(result->tag, result);
}

static void set_up(const char *devices, double marginal_db)
{
    const char text[] = "cells: [{name: a, pci: 7, scs_khz: 30, prbs: 24, antennas: 1, mac: {socket: a.fapi},"
                        " fronthaul: {listen: '127.0.0.1:1'}}]";
    bb_log_set_level(BB_LOG_ERROR);
    memset(&rig, 0, sizeof rig);
    assert_non_null(rig.config = bb_config_parse("c.yaml", text, strlen(text), BB_CONFIG_LIVE, &error));
    assert_true(bb_config_override_pool(&rig.config->pool, devices, NULL, BB_CONFIG_OFFLINE, &error));
    rig.cell = &rig.config->cells->cell;
    rig.config->cells->cell.harq_blocks = PAGES;
    assert_non_null(rig.engine = bb_engine_create(rig.config, &(struct bb_engine_options){.deliver = check}, &error));
    for (int i = 0; i < STRENGTHS; i++) {
        struct bb_emulator_options air = {
            .channel.model = BB_CHANNEL_AWGN, .snr_db = marginal_db + (const int[]){10, 0, -9}[i], .seed = 1 + i};
        assert_non_null(rig.air[i] = bb_emulator_create(rig.cell, &air, &error));
    }
}

static void tear_down(void)
{
    bb_engine_destroy(rig.engine);
    bb_session_destroy(rig.session);
    for (int i = 0; i < STRENGTHS; i++)
        bb_emulator_destroy(rig.air[i]);
    bb_config_free(rig.config);
}

static void begin_step(const struct step *step)
{
    rig.step = step;
    rig.first_seen[step->grant.harq_id] &= step->grant.retransmission;
    if (step->mishap == DEVICE_FAILS && !rig.device_failed)
        bb_health_take_out(rig.engine, 0, &(struct bb_error){BB_FAILED, "for the test"});
    rig.device_failed |= step->mishap == DEVICE_FAILS;
}

/* Of a slot that has been begun. */
static void receive(struct bb_slot *slot, int64_t number)
{
    static struct bb_slot_request request;
    bb_request_clear(&request, number);
    request.count = rig.step->mishap != USER_SILENT;
    request.pdus[0] = (struct bb_pdu){BB_PUSCH, rig.step->block, .grant = rig.step->grant};
    bb_emulator_play(rig.air[rig.step->strength], &request, &(struct bb_ue_signal){0}, bb_slot_samples(slot));
    bb_engine_arrived(rig.engine, slot, BB_ALL_SYMBOLS, bb_now_ns(), 0);
    if (rig.step->mishap == GIVEN_UP) {
        int64_t again_ns;
        assert_true(bb_engine_step(rig.engine, &again_ns, &error));
        if (!slot->retired)
            bb_sched_give_up(rig.engine->sched, &slot->group, BB_LOSS_OVERDUE);
    }
    assert_true(bb_engine_drain(rig.engine, 0, &error));
}

static void play_from_a_file(void)
{
    char path[] = "/tmp/bbpool-grants-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    assert_non_null(file);
    for (int i = 0; i < STEPS; i++) {
        const struct bb_grant *grant = &rig.steps[i].grant;
        if (rig.steps[i].mishap != GRANT_LOST)
            fprintf(file,
                    "{\"sfn\": %d, \"slot\": %d, \"rnti\": %d, \"mcs\": %d, \"prbs\": %d, \"rv\": %d, \"harq_id\": %d, "
                    "\"new_data\": %s}\n",
                    bb_cell_sfn(rig.cell, i), bb_cell_slot_in_frame(rig.cell, i), RNTI, grant->mcs, grant->prbs,
                    grant->rv, grant->harq_id, grant->retransmission ? "false" : "true");
    }
    fclose(file);
    rig.config->cells->sounding = (struct bb_sounding){0}; /* it only held room for a MAC's */
    struct bb_grants_file *grants = bb_grants_file_open(path, rig.config, 0, rig.cell, &error);
    unlink(path);
    for (int i = 0, count; i < STEPS; i++) {
        struct bb_grant read[BB_MAX_USERS];
        begin_step(&rig.steps[i]);
        if (rig.step->mishap == SLOT_LOST)
            continue;
        if (!bb_grants_file_read(grants, i, read, &count, &error))
            fail_msg("%s", error.message);
        if (count == 0)
            continue;
        struct bb_slot *slot = bb_engine_reserve(rig.engine, 0);
        bb_engine_begin(rig.engine, slot, i, read, count);
        receive(slot, i);
    }
    bb_grants_file_close(grants);
}

static uint8_t message[1024];
static struct bb_codec draft;

static void begin_message(enum bb_fapi_type type)
{
    draft = (struct bb_codec){message, .end = sizeof message, .writing = true};
    bb_fapi_begin(&draft, 0, type);
}

/* The answers are dropped. */
static void send_message(void)
{
    struct bb_stream *stream = &rig.session->stream;
    bb_fapi_end(&draft, BB_FAPI_HEADER_BYTES + BB_FAPI_BODY_HEADER_BYTES);
    stream->in = (struct bb_codec){memcpy(stream->in.bytes, message, draft.at), .end = draft.at};
    bb_session_turn(rig.session, 0);
    stream->out.at = 0;
}

static void tell(enum bb_fapi_type type)
{
    static struct bb_mac_setup setup;
    bb_setup_init(&setup, rig.config->cells);
    begin_message(type);
    if (type == BB_FAPI_CONFIG_REQUEST)
        bb_put_config_request(&draft, rig.config->cells, &setup);
    send_message();
}

static void connect_mac(void)
{
    bb_session_attach(rig.session, -1);
    atomic_store(&rig.session->queue->stats.state, BB_MAC_IDLE);
    tell(BB_FAPI_CONFIG_REQUEST);
    tell(BB_FAPI_START_REQUEST);
}

static void request(int64_t number)
{
    struct bb_fapi_slot slot = bb_fapi_slot_of(rig.cell, number, 1);
    struct bb_fapi_channel pdu = bb_pdu_from_grant(rig.cell, &rig.step->grant, 0, PRBS, rig.step->block);
    begin_message(BB_FAPI_UL_TTI_REQUEST);
    bb_fapi_slot(&draft, BB_FAPI_UL_TTI_REQUEST, &slot);
    size_t begun = bb_fapi_begin_pdu(&draft, BB_FAPI_PUSCH);
    bb_fapi_pusch(&draft, &pdu);
    bb_fapi_end_pdu(&draft, begun);
    draft.at = rig.step->mishap == REQUEST_CUT ? begun + 8 : draft.at;
    send_message();
}

/* A MAC that stops or goes has granted that slot to the user all the same. */
static void play_over_fapi(void)
{
    assert_non_null(rig.session = bb_session_create(rig.config->cells, &error));
    struct bb_request_queue *queue = rig.session->queue;
    connect_mac();
    for (int64_t i = 0, number = FIRST_SLOT; i < STEPS; i++, number++) {
        begin_step(&rig.steps[i]);
        enum mishap mishap = rig.step->mishap;
        number -= mishap == RADIO_RESTARTS ? 5 : 0;
        bb_request_queue_announce(queue, number, mishap == RADIO_RESTARTS);
        if (mishap == MAC_STOPS) {
            tell(BB_FAPI_STOP_REQUEST);
            tell(BB_FAPI_START_REQUEST);
        } else if (mishap == MAC_RECONNECTS) {
            connect_mac();
        } else if (mishap != GRANT_LOST && mishap != REQUEST_LATE) {
            request(number);
        }
        struct bb_tti_request *tti = bb_request_queue_take(queue, BB_UPLINK, number);
        if (mishap == REQUEST_LATE)
            request(number);
        if (tti && (mishap == SLOT_LOST || mishap == RADIO_RESTARTS)) {
            bb_tti_finish(tti, NULL);
        } else if (tti) {
            struct bb_slot *slot = bb_engine_reserve(rig.engine, 0);
            bb_engine_begin_request(rig.engine, slot, &tti->request, tti);
            receive(slot, number);
        }
    }
}

static void expect_no_wrong_block(const char *devices, int seeds)
{
    /* The smallest block, a lone code block at a low and a middle rate, and three at a high one. */
    static const struct {
        int prbs, mcs;
        double marginal_db;
    } shapes[] = {{1, 0, -5}, {6, 2, -4}, {8, 12, 4.5}, {24, 28, 17.5}};
    seeds *= full_tests() ? 100 : 1;
    for (int fapi = 0; fapi < 2; fapi++) {
        int good = 0, combined = 0, after_a_gap = 0;
        for (int seed = 0; seed < seeds; seed++) {
            int shape = seed % BB_COUNT(shapes);
            set_up(devices, shapes[shape].marginal_db);
            draw_steps(2 * (uint64_t)seed + (uint64_t)fapi, fapi ? MISHAPS : REQUEST_LATE, shapes[shape].prbs,
                       shapes[shape].mcs);
            (fapi ? play_over_fapi : play_from_a_file)();
            good += rig.good;
            combined += rig.combined;
            after_a_gap += rig.after_a_gap;
            tear_down();
        }
        /* To give nothing would have the property too. */
        assert_true(good >= seeds * STEPS / 5 && combined >= seeds * STEPS / 10 && after_a_gap >= seeds);
    }
}

TEST(no_loss_gives_a_block_that_was_not_sent)
{
    expect_no_wrong_block("cpu:1,cpu:1", 24);
}

TEST(nor_on_a_gpu)
{
    expect_no_wrong_block(need_gpus(1) > 1 ? "cuda:0,cuda:1" : "cuda:0,cpu:1", 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_loss_gives_a_block_that_was_not_sent),
        cmocka_unit_test(nor_on_a_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

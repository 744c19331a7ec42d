/* Stands in for the engine behind a MAC's session: it checks each request that it takes, and loses the slot. */
#ifndef BB_TESTS_FUZZ_MAC_ENGINE_H
#define BB_TESTS_FUZZ_MAC_ENGINE_H

#include "tests/fuzz/fuzz.h"

#include "fronthaul/sections/section_list.h"
#include "mac/session.h"
#include "phy/prach/carry.h"
#include "slot/grant_check.h"

static struct bb_prach_carry carry;

/* Whatever beams are named, the radio can be told of them, within the slot's grid. */
static inline void check_sections(const struct bb_cell *cell, const struct bb_slot_request *request,
                                  struct bb_plan *plan)
{
    static struct bb_section_list *list;
    struct bb_error error;
    struct bb_section_rules rules = {*cell, .wire.beam_extension = BB_ORAN_BUNDLES, .most_bytes = 1500};
    void *host[BB_BUFFERS] = {[BB_BUFFER_PLAN] = plan};
    rules.cell.role = cell->direction == BB_UPLINK ? BB_ROLE_WEIGHTS : BB_ROLE_DATA;
    bb_plan_request(plan, &rules.cell, request);
    REQUIRE(list || (list = bb_section_list_create(cell, &error)));
    REQUIRE(bb_section_list_of_plan(list, &rules, request->number, host, false));
    REQUIRE(!(list->covered & ~bb_cell_symbols(cell, request->number)));
    for (int i = 0; i < list->streams[cell->antennas - 1].end; i++)
        REQUIRE(list->sections[i].prb_start + list->sections[i].prbs <= cell->prbs && list->sections[i].beam_id &&
                list->sections[i].beam_id < cell->first_dynamic_id);
}

static inline void play_engine(struct bb_request_queue *queue, enum bb_direction direction, int64_t number)
{
    static struct bb_plan plan;
    const struct bb_cell *cell = &queue->cells[direction];
    struct bb_tti_request *tti = bb_request_queue_take(queue, direction, number);
    if (!tti)
        return;
    struct bb_slot_request *request = &tti->request;
    if (direction == BB_UPLINK)
        bb_prach_carry_on(&carry, cell, request);
    for (const struct bb_pdu *pdu = request->pdus; pdu < request->pdus + request->count; pdu++) {
        struct bb_extent extent = bb_pdu_extent(pdu);
        REQUIRE(extent.prb_start >= 0 && extent.prb_start + extent.prbs <= cell->prbs);
        REQUIRE(pdu->channel == BB_PRACH || !(extent.symbols & ~bb_cell_symbols(cell, number)));
    }
    struct bb_grant_fault fault;
    struct bb_grant grants[BB_MAX_USERS];
    REQUIRE(bb_grants_check(cell, grants, bb_request_grants(request, grants), &fault));
    bb_plan_request(&plan, cell, request);
    REQUIRE((size_t)plan.bytes <= bb_most_block_bytes(cell) && plan.blocks <= bb_most_code_blocks(cell));
    REQUIRE(direction == BB_DOWNLINK || (size_t)plan.llrs <= bb_buffer_bytes(cell, BB_BUFFER_LLRS, false));
    REQUIRE(!((plan.symbols | plan.srs_symbols) & ~bb_cell_symbols(cell, number)) &&
            !(plan.symbols & plan.srs_symbols));
    for (int i = 0; i < plan.srs_count; i++) {
        REQUIRE(plan.srs[i].index < cell->srs_ports && plan.srs[i].prb_start + plan.srs[i].prbs <= cell->prbs);
        for (int j = 0; j < i; j++)
            REQUIRE(plan.srs[i].index != plan.srs[j].index);
    }
    if (cell->array)
        check_sections(cell, request, &plan);
    bb_tti_finish(tti, NULL);
}

/* As the daemon's thread for changes does. */
static inline void follow_carrier(struct bb_session *session)
{
    if (session->retuning == BB_RETUNING_WANTED)
        session->retuning = BB_RETUNING_DONE;
}

/* So that no input depends on the last. */
static inline void start_from_the_file(struct bb_session *session)
{
    bb_setup_init(&session->setup, &session->stated);
    session->offered.carrier = session->setup.carrier;
    session->retuning = BB_RETUNING_DONE;
    bb_session_turn(session, 0);
    carry.count = 0;
}

#endif

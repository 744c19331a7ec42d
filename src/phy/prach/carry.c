#include "phy/prach/carry.h"

#include "phy/request.h"

static bool goes_on_in(const struct bb_carried_prach *occasion, int64_t number)
{
    return number > occasion->first && number <= occasion->last;
}

bool bb_prach_is_carried(const struct bb_prach_carry *carry, int64_t number)
{
    for (int i = 0; i < carry->count; i++)
        if (goes_on_in(&carry->occasions[i], number))
            return true;
    return false;
}

void bb_prach_carry_on(struct bb_prach_carry *carry, const struct bb_cell *cell, struct bb_slot_request *request)
{
    int64_t number = request->number;
    int kept = 0;
    for (struct bb_carried_prach *own = carry->occasions; own < carry->occasions + carry->count; own++) {
        struct bb_grant_fault fault;
        own->pdu.prach.slots_ago = (int)(number - own->first);
        if (goes_on_in(own, number) && bb_request_add(request, cell, &own->pdu, &fault) && number < own->last)
            carry->occasions[kept++] = *own;
    }
    carry->count = kept;
    if (!request->counts[BB_PRACH])
        return;
    BB_EACH_PDU (pdu, request, BB_PRACH) {
        int slots = pdu->prach.slots_ago ? 1 : bb_prach_slots(cell, &pdu->prach, number);
        if (slots > 1 && carry->count < BB_COUNT(carry->occasions))
            carry->occasions[carry->count++] = (struct bb_carried_prach){number, number + slots - 1, *pdu};
    }
}

void bb_prach_list_of(const struct bb_slot_request *request, struct bb_prach_list *list)
{
    list->number = request->number;
    list->count = 0;
    if (request->counts[BB_PRACH])
        BB_EACH_PDU (pdu, request, BB_PRACH)
            if (list->count < BB_COUNT(list->occasions))
                list->occasions[list->count++] = pdu->prach;
}

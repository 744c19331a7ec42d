#include "slot/precoding.h"

#include <stdlib.h>
#include <string.h>

static int compare_pmis(const void *pmi, const void *matrix)
{
    return *(const int *)pmi - ((const struct bb_precoding_matrix *)matrix)->pmi;
}

static const struct bb_precoding_matrix *find(const struct bb_codebook *codebook, int pmi)
{
    return codebook->count
               ? bsearch(&pmi, codebook->matrices, (size_t)codebook->count, sizeof *codebook->matrices, compare_pmis)
               : NULL;
}

static int index_of(const uint16_t *pmis, int count, int pmi)
{
    int index = 0;
    while (index < count && pmis[index] != pmi)
        index++;
    return index;
}

bool bb_precoding_has_matrix(const struct bb_precoding *precoding)
{
    for (int i = 0; i < precoding->count; i++)
        if (precoding->pmis[i])
            return true;
    return false;
}

bool bb_precoding_suits_format(const struct bb_cell *cell, const struct bb_precoding *precoding,
                               struct bb_grant_fault *fault)
{
    return cell->compression != BB_COMPRESSION_MODULATION || !bb_precoding_has_matrix(precoding) ||
           bb_refuse(fault, "pmi", "compression: modulation carries only constellation points; use beam_ids, or bfp");
}

static bool check_groups(const struct bb_precoding *precoding, struct bb_extent extent, struct bb_grant_fault *fault)
{
    if (precoding->count <= 1)
        return true;
    if (precoding->prg_prbs < 2 || precoding->prg_prbs > BB_MAX_PRBS)
        return bb_refuse(fault, "prg_prbs", "%d is out of range (2 to %d); a list of PMIs needs it",
                         precoding->prg_prbs, BB_MAX_PRBS);
    int last = extent.prb_start + extent.prbs - 1;
    int groups = last / precoding->prg_prbs - extent.prb_start / precoding->prg_prbs + 1;
    return precoding->count == groups ||
           bb_refuse(fault, "pmi", "has %d entries, and PRBs %d to %d are in %d groups of %d", precoding->count,
                     extent.prb_start, last, groups, precoding->prg_prbs);
}

static bool check_matrix(const struct bb_codebook *codebook, const struct bb_cell *cell, int pmi, int layers,
                         struct bb_grant_fault *fault)
{
    if (!pmi)
        return layers <= cell->antennas ||
               bb_refuse(fault, "pmi", "%d ports need a matrix, since the cell has %d antennas", layers,
                         cell->antennas);
    const struct bb_precoding_matrix *matrix = find(codebook, pmi);
    if (!matrix)
        return bb_refuse(fault, "pmi", "the cell has no matrix %d", pmi);
    if (matrix->antennas > cell->antennas)
        return bb_refuse(fault, "pmi", "matrix %d is for %d antennas, and the cell has %d", pmi, matrix->antennas,
                         cell->antennas);
    return matrix->layers == layers ||
           bb_refuse(fault, "pmi", "matrix %d is for %d layers, not %d", pmi, matrix->layers, layers);
}

bool bb_precoding_check(const struct bb_slot_request *request, const struct bb_cell *cell,
                        const struct bb_precoding *precoding, int layers, struct bb_extent extent,
                        struct bb_grant_fault *fault)
{
    if (!check_groups(precoding, extent, fault))
        return false;
    int added = 0, rows = 0;
    for (int i = 0; i < bb_max(precoding->count, 1); i++) {
        int pmi = precoding->count ? precoding->pmis[i] : 0;
        if (!check_matrix(&request->codebook, cell, pmi, layers, fault))
            return false;
        added += pmi && index_of(precoding->pmis, i, pmi) == i &&
                 index_of(request->matrices, request->matrix_count, pmi) == request->matrix_count;
    }
    for (int i = 0; added && i < request->matrix_count; i++)
        rows += find(&request->codebook, request->matrices[i])->layers;
    return (request->matrix_count + added <= BB_MAX_SLOT_MATRICES &&
            (rows + added * layers) * cell->antennas <= BB_MAX_SLOT_WEIGHTS) ||
           bb_refuse(fault, "pmi", "a slot of this cell holds at most %d matrices, with %d layers together",
                     BB_MAX_SLOT_MATRICES, BB_MAX_SLOT_WEIGHTS / cell->antennas);
}

void bb_precoding_book(struct bb_slot_request *request, const struct bb_precoding *precoding)
{
    for (const uint16_t *pmi = precoding->pmis; pmi < precoding->pmis + precoding->count; pmi++)
        if (*pmi && index_of(request->matrices, request->matrix_count, *pmi) == request->matrix_count)
            request->matrices[request->matrix_count++] = *pmi;
}

struct bb_planned_precoding bb_plan_precoding(struct bb_plan *plan, const struct bb_precoding *precoding, int prb_start)
{
    if (!bb_precoding_has_matrix(precoding))
        return (struct bb_planned_precoding){0};
    int prbs = precoding->count == 1 ? BB_MAX_PRBS : precoding->prg_prbs, first_entry = plan->prgs_planned;
    plan->prgs_planned += precoding->count;
    return (struct bb_planned_precoding){(int16_t)(prb_start / prbs), (int16_t)prbs, first_entry};
}

void bb_plan_add_prgs(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_slot_request *request,
                      const struct bb_precoding *precoding)
{
    if (!bb_precoding_has_matrix(precoding))
        return;
    uint16_t places[BB_MAX_SLOT_MATRICES + 1];
    for (int i = 0, place = 1; i < request->matrix_count; i++) {
        places[i] = (uint16_t)place;
        place += find(&request->codebook, request->matrices[i])->layers * cell->antennas;
    }
    places[request->matrix_count] = 0;
    for (int i = 0; i < precoding->count; i++)
        *(uint16_t *)bb_plan_append(plan, &plan->prgs, sizeof(uint16_t)) =
            places[index_of(request->matrices, request->matrix_count, precoding->pmis[i])];
}

void bb_plan_add_matrices(struct bb_plan *plan, const struct bb_cell *cell, const struct bb_slot_request *request)
{
    for (int i = 0; i < request->matrix_count; i++) {
        const struct bb_precoding_matrix *matrix = find(&request->codebook, request->matrices[i]);
        const struct bb_complex *given = request->codebook.weights + matrix->first_weight;
        for (int layer = 0; layer < matrix->layers; layer++, given += matrix->antennas) {
            struct bb_complex *row = bb_plan_append(plan, &plan->weights, (size_t)cell->antennas * sizeof *row);
            memset(row, 0, (size_t)cell->antennas * sizeof *row);
            memcpy(row, given, (size_t)matrix->antennas * sizeof *row);
        }
    }
}

#include "offline/dump.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "kernels/common/demap.h"
#include "kernels/common/tables.h"

bool bb_dump_prepare(const char *folder, struct bb_error *error)
{
    char path[PATH_MAX];
    if (!*folder || snprintf(path, sizeof path - 64, "%s/", folder) >= (int)sizeof path - 64)
        return bb_invalid(error, "--dump needs the name of a folder, of 1 to %d bytes", PATH_MAX - 66);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            return bb_invalid(error, "--dump: cannot make the folder %s: %s", path, strerror(errno));
        *slash = '/';
    }
    return access(path, W_OK) == 0 || bb_invalid(error, "--dump: cannot write in %s: %s", folder, strerror(errno));
}

struct dump {
    const struct bb_cell *cell;
    void *const *host;
    const struct bb_plan *plan;
    const struct bb_user *user;
    double scale; /* back to the recording's level */
};

/* Version 1.0 of the format: a Python literal, padded so that the data begins at byte 128. */
static void write_header(FILE *file, const char *type, const char *shape)
{
    enum { LENGTH = 128 - 10 };
    char text[LENGTH];
    snprintf(text, sizeof text, "{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", type, shape);
    fprintf(file, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, LENGTH, 0, LENGTH - 1, text);
}

static void write_channel_row(const struct dump *dump, const struct bb_user *segment, int row, FILE *file)
{
    const struct bb_complex *channel = dump->host[BB_BUFFER_DUMP_CHANNEL];
    for (int prb = segment->grant.prb_start; prb < segment->grant.prb_start + segment->grant.prbs; prb++) {
        const struct bb_region *region = &dump->plan->regions[dump->plan->region_of_prb[prb]];
        int first_layer = 0;
        while (region->user[first_layer] != segment - dump->plan->users)
            first_layer++;
        size_t tile = (size_t)(first_layer * bb_cell_streams(dump->cell) + row) * dump->cell->prbs + prb;
        for (const struct bb_complex *value = channel + tile * BB_SUBCARRIERS;
             value < channel + (tile + 1) * BB_SUBCARRIERS; value++) {
            struct bb_complex scaled = {(float)(value->re * dump->scale), (float)(value->im * dump->scale)};
            fwrite_unlocked(&scaled, sizeof scaled, 1, file);
        }
    }
}

/* A grant's segments follow each other. */
static void write_channel(const void *context, FILE *file)
{
    const struct dump *dump = context;
    int layers = dump->user->transport.layers, streams = bb_cell_streams(dump->cell), prbs = 0;
    BB_EACH_SEGMENT (segment, dump->plan, dump->user)
        prbs += segment->grant.prbs;
    char shape[48];
    snprintf(shape, sizeof shape, "%d, %d, %d", layers, streams, prbs * BB_SUBCARRIERS);
    write_header(file, "<c8", shape);
    for (int row = 0; row < layers * streams; row++)
        BB_EACH_SEGMENT (segment, dump->plan, dump->user)
            write_channel_row(dump, segment, row, file);
}

static void write_symbols(const void *context, FILE *file)
{
    const struct dump *dump = context;
    const struct bb_transport *transport = &dump->user->transport;
    const struct bb_complex *points = dump->host[BB_BUFFER_DUMP_POINTS];
    char shape[48];
    int elements = transport->elements + transport->first_bit / (transport->layers * transport->bits_per_symbol);
    snprintf(shape, sizeof shape, "%d, %d", elements, transport->layers);
    write_header(file, "<c8", shape);
    fwrite(points + dump->user->first_point, sizeof *points, (size_t)elements * transport->layers, file);
}

static void write_llrs(const void *context, FILE *file)
{
    const struct dump *dump = context;
    int first = dump->user->transport.first_bit;
    const int8_t *llrs = (const int8_t *)dump->host[BB_BUFFER_LLRS] + dump->user->first_llr + first;
    int count = bb_transport_coded_bits(&dump->user->transport);
    char shape[48];
    snprintf(shape, sizeof shape, "%d,", count);
    write_header(file, "<f4", shape);
    struct bb_gold gold = bb_gold_seek(&bb_tables()->gold, bb_scrambling_c_init(&dump->user->grant), first);
    for (int i = 0; i < count; i++) {
        float llr = (float)(bb_gold_next(&gold, 1) ? -llrs[i] : llrs[i]) / BB_LLR_PER_NAT;
        fwrite_unlocked(&llr, sizeof llr, 1, file);
    }
}

bool bb_dump_slot(const char *folder, const struct bb_cell *cell, const struct bb_slot_result *result, float gain_db,
                  struct bb_error *error)
{
    static const struct {
        const char *name;
        void (*write)(const void *context, FILE *file);
    } arrays[] = {{"channel", write_channel}, {"symbols", write_symbols}, {"llrs", write_llrs}};
    struct dump dump = {cell, result->host, result->host[BB_BUFFER_PLAN], NULL, pow(10, -gain_db / 20.0)};
    for (dump.user = dump.plan->users; dump.user < dump.plan->users + dump.plan->grant_count; dump.user++)
        for (int i = 0; i < BB_COUNT(arrays); i++) {
            char path[PATH_MAX];
            snprintf(path, sizeof path, "%s/slot%" PRId64 "-rnti%d-%s.npy", folder, result->number,
                     dump.user->grant.rnti, arrays[i].name);
            struct bb_file *file = bb_file_create_private(path, "dump", error);
            if (file)
                arrays[i].write(&dump, bb_file_stream(file));
            bool written = file && bb_file_publish(file, error);
            bb_file_close(file);
            if (!written)
                return false;
        }
    return true;
}

#include "offline/dump.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "offline/details.h"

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

/* Version 1.0 of the format: a Python literal, padded so that the data begins at byte 128. */
static void write_array(FILE *file, const struct bb_detail *detail)
{
    enum { LENGTH = 128 - 10 };
    char text[LENGTH], shape[64] = "";
    for (int i = 0, used = 0; i < detail->axes; i++)
        used += snprintf(shape + used, sizeof shape - (size_t)used, i ? ", %zu" : "%zu", detail->shape[i]);
    snprintf(text, sizeof text, "{'descr': '%s', 'fortran_order': False, 'shape': (%s%s), }",
             detail->is_complex ? "<c8" : "<f4", shape, detail->axes == 1 ? "," : "");
    fprintf(file, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, LENGTH, 0, LENGTH - 1, text);
    fwrite(detail->values, sizeof *detail->values, detail->floats, file);
}

static bool write_file(const char *path, const struct bb_detail *detail, struct bb_error *error)
{
    struct bb_file *file = bb_file_create_private(path, "dump", error);
    if (file)
        write_array(bb_file_stream(file), detail);
    bool written = file && bb_file_publish(file, error);
    bb_file_close(file);
    return written;
}

bool bb_dump_slot(const char *folder, const struct bb_slot_result *result, float gain_db, struct bb_error *error)
{
    static const char *const names[BB_DETAILS] = {"channel", "symbols", "llrs"};
    struct bb_detail detail = {0};
    bool written = true;
    for (int block = 0; written && block < result->block_count; block++)
        for (enum bb_detail_kind kind = 0; written && kind < BB_DETAILS; kind++) {
            char path[PATH_MAX];
            snprintf(path, sizeof path, "%s/slot%" PRId64 "-rnti%d-%s.npy", folder, result->number,
                     result->blocks[block].rnti, names[kind]);
            written = bb_detail_read(&detail, kind, result->results, block, gain_db, error) &&
                      write_file(path, &detail, error);
        }
    free(detail.values);
    return written;
}

#include "recording/capture.h"

#include <errno.h>
#include <inttypes.h>
#include <pcap/pcap.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "fronthaul/wire/bytes.h"

enum { FCS_TRIALS = 8 };

struct bb_capture {
    const char *name;
    FILE *file;
    FILE *copy; /* of what a pipe gave before the rewind */
    bool seekable, copying;
    int cause; /* the errno of a read that failed */
    uint8_t start[4];
    int64_t bytes_read, bytes_total;

    pcap_t *pcap;
    int link_type;
    bool has_fcs;            /* as its first frames of eCPRI show */
    struct bb_captured rest; /* of the current record */
    struct bb_capture_counts counts;
    char buffer[1 << 16];
};

/* libpcap reads through this, and so can be given a pipe's start twice. */
static ssize_t read_bytes(void *context, char *bytes, size_t size)
{
    struct bb_capture *capture = context;
    size_t count = capture->copy && !capture->copying ? fread(bytes, 1, size, capture->copy) : 0;
    count = count ? count : fread(bytes, 1, size, capture->file);
    if (ferror(capture->file) || (capture->copying && fwrite(bytes, 1, count, capture->copy) != count)) {
        capture->cause = errno;
        return -1;
    }
    if (capture->bytes_read == 0)
        memcpy(capture->start, bytes, count < sizeof capture->start ? count : sizeof capture->start);
    capture->bytes_read += (int64_t)count;
    return (ssize_t)count;
}

static bool has_magic(const uint8_t start[4])
{
    static const uint32_t magics[] = {0xa1b2c3d4, 0xa1b23c4d, 0x0a0d0d0a};
    for (int i = 0; i < BB_COUNT(magics); i++)
        if (bb_get32(start) == magics[i] || bb_get32(start) == __builtin_bswap32(magics[i]))
            return true;
    return false;
}

static bool unreadable(const struct bb_capture *capture, const char *reason, struct bb_error *error)
{
    const char *packer = bb_get16(capture->start) == 0x1f8b       ? "gzip"
                         : bb_get32(capture->start) == 0x28b52ffd ? "zstd"
                         : bb_get32(capture->start) == 0xfd377a58 ? "xz"
                                                                  : NULL;
    if (capture->cause)
        return bb_invalid(error, "%s: cannot read the capture: %s", capture->name, strerror(capture->cause));
    if (capture->bytes_read == 0)
        return bb_invalid(error, "%s: is empty", capture->name);
    if (packer)
        return bb_invalid(error, "%s: is compressed; unpack it with '%s -d' first", capture->name, packer);
    if (has_magic(capture->start))
        return bb_invalid(error, "%s: the capture's header is damaged or cut short: %s", capture->name, reason);
    return bb_invalid(error, "%s: is not a pcap or pcapng capture", capture->name);
}

static bool start(struct bb_capture *capture, struct bb_error *error)
{
    char reason[PCAP_ERRBUF_SIZE];
    FILE *stream = fopencookie(capture, "r", (cookie_io_functions_t){.read = read_bytes});
    if (!stream)
        return bb_fail(error, "out of memory");
    setvbuf(stream, capture->buffer, _IOFBF, sizeof capture->buffer);
    capture->pcap = pcap_fopen_offline_with_tstamp_precision(stream, PCAP_TSTAMP_PRECISION_NANO, reason);
    if (!capture->pcap) {
        fclose(stream);
        return unreadable(capture, reason, error);
    }
    capture->link_type = pcap_datalink(capture->pcap);
    return bb_link_is_known(capture->link_type) ||
           bb_invalid(error, "%s: its link type is %s; Ethernet, Linux cooked, raw IP and loopback are read",
                      capture->name, bb_capture_link_name(capture));
}

struct bb_capture *bb_capture_adopt(FILE *file, const char *name, struct bb_error *error)
{
    struct bb_capture *capture = calloc(1, sizeof *capture);
    if (!capture) {
        fclose(file);
        bb_error_set(error, BB_FAILED, "out of memory");
        return NULL;
    }
    struct stat status;
    capture->name = name;
    capture->file = file;
    capture->seekable = fseek(file, 0, SEEK_SET) == 0;
    capture->copying = !capture->seekable;
    if (fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode))
        capture->bytes_total = status.st_size;
    if ((capture->seekable || (capture->copy = tmpfile()) ||
         bb_fail(error, "%s: a pipe needs a temporary file: %s", name, strerror(errno))) &&
        start(capture, error))
        return capture;
    bb_capture_close(capture);
    return NULL;
}

struct bb_capture *bb_capture_open(const char *path, struct bb_error *error)
{
    FILE *file = bb_file_open(path, "capture", error);
    return file ? bb_capture_adopt(file, path, error) : NULL;
}

void bb_capture_close(struct bb_capture *capture)
{
    if (!capture)
        return;
    if (capture->pcap)
        pcap_close(capture->pcap);
    if (capture->copy)
        fclose(capture->copy);
    fclose(capture->file);
    free(capture);
}

bool bb_capture_rewind(struct bb_capture *capture, struct bb_error *error)
{
    pcap_close(capture->pcap);
    capture->pcap = NULL;
    capture->copying = false;
    capture->bytes_read = 0;
    capture->rest.length = 0;
    capture->counts = (struct bb_capture_counts){0};
    if (fseek(capture->copy ? capture->copy : capture->file, 0, SEEK_SET) != 0)
        return bb_fail(error, "%s: cannot go back to its start: %s", capture->name, strerror(errno));
    return start(capture, error);
}

void bb_capture_forgo_rewind(struct bb_capture *capture)
{
    if (capture->copy)
        fclose(capture->copy);
    capture->copy = NULL;
    capture->copying = false;
}

/* Returns as bb_capture_next does. Times are bounded, so that their differences cannot overflow. */
static int read_record(struct bb_capture *capture, struct bb_error *error)
{
    struct bb_capture_counts *counts = &capture->counts;
    struct pcap_pkthdr *header;
    const u_char *bytes;
    int result = counts->ended ? PCAP_ERROR_BREAK : pcap_next_ex(capture->pcap, &header, &bytes);
    if (result != 1) {
        counts->ended = true;
        if (result == PCAP_ERROR)
            snprintf(counts->damage, sizeof counts->damage, "%s", pcap_geterr(capture->pcap));
        if (capture->cause)
            bb_error_set(error, BB_FAILED, "%s: cannot read the capture: %s", capture->name, strerror(capture->cause));
        return capture->cause ? -1 : 0;
    }
    enum bb_record_kind kind = bb_link_unwrap(capture->link_type, bytes, header->caplen, header->len, &capture->rest);
    counts->records++;
    counts->kinds[kind]++;
    if (kind == BB_RECORD_SNAPPED) {
        counts->snap_length = (int)header->caplen;
        counts->longest_snapped = bb_max(counts->longest_snapped, (int)(header->len & INT32_MAX));
    }
    if (kind == BB_RECORD_ECPRI && counts->kinds[kind] <= FCS_TRIALS)
        capture->has_fcs = capture->has_fcs || bb_link_ends_in_fcs(bytes, header->caplen);
    capture->rest.has_fcs = capture->has_fcs && !capture->rest.flow.family && header->caplen == header->len;
    capture->rest.length = kind == BB_RECORD_ECPRI ? capture->rest.length : 0;
    capture->rest.time_ns = (uint32_t)header->ts.tv_sec * BB_SECOND + (uint32_t)header->ts.tv_usec % BB_SECOND;
    return 1;
}

int bb_capture_next(struct bb_capture *capture, struct bb_captured *packet, struct bb_error *error)
{
    for (struct bb_captured *rest = &capture->rest;;) {
        size_t length = rest->flow.family ? bb_link_split_train(rest->bytes, rest->length) : rest->length;
        if (length) {
            *packet = *rest;
            packet->length = length;
            rest->bytes += length;
            rest->length -= length;
            return 1;
        }
        int read = read_record(capture, error);
        if (read <= 0)
            return read;
    }
}

const char *bb_capture_name(const struct bb_capture *capture)
{
    return capture->name;
}

const char *bb_capture_link_name(const struct bb_capture *capture)
{
    return pcap_datalink_val_to_description_or_dlt(capture->link_type);
}

const struct bb_capture_counts *bb_capture_counts(const struct bb_capture *capture)
{
    return &capture->counts;
}

int64_t bb_capture_bytes_read(const struct bb_capture *capture)
{
    return capture->bytes_read;
}

int64_t bb_capture_bytes_total(const struct bb_capture *capture)
{
    return capture->bytes_total;
}

bool bb_capture_explain_loss(const struct bb_capture *capture, char *text, size_t size)
{
    const struct bb_capture_counts *counts = &capture->counts;
    int64_t snapped = counts->kinds[BB_RECORD_SNAPPED], fragments = counts->kinds[BB_RECORD_FRAGMENT];
    if (snapped > fragments)
        snprintf(text, size,
                 "a snap length of %d bytes has cut %" PRId64 " packet%s of up to %d; capture with 'tcpdump -s 0'",
                 counts->snap_length, snapped, bb_plural(snapped), counts->longest_snapped);
    else if (fragments)
        snprintf(text, size,
                 "%" PRId64 " datagram%s came in IP fragments, which are not put together; lower the sender's MTU",
                 fragments, bb_plural(fragments));
    return snapped || fragments;
}

void bb_capture_warn(const struct bb_capture *capture)
{
    const struct bb_capture_counts *counts = &capture->counts;
    char text[256];
    if (bb_capture_explain_loss(capture, text, sizeof text))
        bb_log(BB_LOG_WARNING, "%s: %s", capture->name, text);
    if (counts->damage[0])
        bb_log(BB_LOG_WARNING, "%s %s after %" PRId64 " packet%s: %s", capture->name,
               strstr(counts->damage, "truncated") ? "is cut short" : "cannot be read", counts->records,
               bb_plural(counts->records), counts->damage);
}

bool bb_is_capture(const char *path)
{
    const char *ending = strrchr(path, '.');
    if (ending && (!strcasecmp(ending, ".pcap") || !strcasecmp(ending, ".pcapng") || !strcasecmp(ending, ".cap")))
        return true;
    if (ending && strncmp(ending, ".sigmf", strlen(".sigmf")) == 0)
        return false;
    struct stat status;
    uint8_t start[4];
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
    FILE *file = fopen(path, "re");
    bool found = file && fread(start, sizeof start, 1, file) == 1 && (has_magic(start) || strstr(path, ".pcap"));
    if (file)
        fclose(file);
    return found;
}

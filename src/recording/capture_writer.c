#include "recording/capture_writer.h"

#include <errno.h>
#include <pcap/pcap.h>
#include <stdlib.h>

#include "base/clock.h"
#include "fronthaul/wire/ethernet.h"

struct bb_capture_writer {
    const char *name;
    pcap_dumper_t *dumper;
    int cause;       /* the errno of the first write that failed */
    int least, most; /* bytes of a frame */
    uint8_t frame[];
};

static struct bb_capture_writer *create(FILE *file, const char *name, int link, int least, int most,
                                        struct bb_error *error)
{
    struct bb_capture_writer *writer = calloc(1, sizeof *writer + (size_t)most);
    pcap_t *kind = writer ? pcap_open_dead(link, most) : NULL;
    if (!kind) {
        fclose(file);
        free(writer);
        bb_error_set(error, BB_FAILED, "out of memory");
        return NULL;
    }
    *writer = (struct bb_capture_writer){name, .least = least, .most = most};
    /* If it cannot write the header, libpcap closes the file. */
    if (!(writer->dumper = pcap_dump_fopen(kind, file))) {
        bb_error_set(error, BB_FAILED, "%s: cannot write the capture: %s", name, pcap_geterr(kind));
        free(writer);
        writer = NULL;
    }
    pcap_close(kind);
    return writer;
}

struct bb_capture_writer *bb_capture_writer_create(FILE *file, const char *name, struct bb_error *error)
{
    return create(file, name, DLT_EN10MB, BB_ETHERNET_LEAST_FRAME, UINT16_MAX, error);
}

struct bb_capture_writer *bb_capture_writer_create_exported(FILE *file, const char *name, struct bb_error *error)
{
    return create(file, name, DLT_WIRESHARK_UPPER_PDU, 0, 1 << 18, error);
}

void bb_capture_writer_add(struct bb_capture_writer *writer, int64_t time_ns, const uint8_t *head, size_t head_length,
                           const uint8_t *rest, size_t rest_length)
{
    size_t length = head_length + rest_length;
    if (writer->cause || length > (size_t)writer->most) {
        writer->cause = writer->cause ? writer->cause : EMSGSIZE;
        return;
    }
    memset(writer->frame, 0, (size_t)writer->least);
    memcpy(writer->frame, head, head_length);
    if (rest_length)
        memcpy(writer->frame + head_length, rest, rest_length);
    bpf_u_int32 padded = (bpf_u_int32)bb_max((int)length, writer->least);
    const struct pcap_pkthdr header = {{time_ns / BB_SECOND, time_ns % BB_SECOND / BB_US}, padded, padded};
    pcap_dump((u_char *)writer->dumper, &header, writer->frame);
    if (ferror(pcap_dump_file(writer->dumper)))
        writer->cause = errno ? errno : EIO;
}

bool bb_capture_writer_check(const struct bb_capture_writer *writer, struct bb_error *error)
{
    return !writer->cause || bb_fail(error, "%s: cannot write the capture: %s", writer->name, strerror(writer->cause));
}

bool bb_capture_writer_finish(struct bb_capture_writer *writer, struct bb_error *error)
{
    if (!writer->cause && pcap_dump_flush(writer->dumper) != 0)
        writer->cause = errno;
    bool written = bb_capture_writer_check(writer, error);
    pcap_dump_close(writer->dumper);
    free(writer);
    return written;
}

#include "mac/p7.h"

#include <stdlib.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/memory.h"

enum { CHECKSUM_AT = 10, MORE = 0x80 };

/* A message is given up this long after its first segment, or so many messages after it, since the sequence wraps at
 * 256. They are counted as they come: a VNF need not number those that have only one segment. */
static const int64_t ASSEMBLY_NS = BB_SECOND;
enum { MOST_OVERTAKING = 64 };

/* The timestamp is left out, and the checksum itself counts as zeros. */
static uint32_t checksum_of(const uint8_t *header, const uint8_t *body, size_t length)
{
    static const uint8_t zeros[4];
    uLong crc = crc32(crc32(0, header, CHECKSUM_AT), zeros, sizeof zeros);
    return ~(uint32_t)(length ? crc32(crc, body, (uInt)length) : crc);
}

void bb_p7_put_header(uint8_t bytes[BB_P7_HEADER_BYTES], const struct bb_p7_header *header, const uint8_t *body,
                      size_t length)
{
    struct bb_codec out = {bytes, .end = BB_P7_HEADER_BYTES, .writing = true, .big_endian = true};
    bb_codec_value(&out, header->phy_id, 2);
    bb_codec_value(&out, header->type, 2);
    bb_codec_value(&out, (int)length + BB_P7_HEADER_BYTES, 4);
    bb_codec_value(&out, (header->more ? MORE : 0) | header->segment, 1);
    bb_codec_value(&out, header->sequence, 1);
    bb_codec_value(&out, (int)checksum_of(bytes, body, length), 4);
    bb_codec_blank(&out, 4); /* the timestamp */
}

bool bb_p7_read_header(struct bb_codec *datagram, struct bb_p7_header *header, struct bb_error *error)
{
    header->phy_id = bb_codec_value(datagram, 0, 2);
    header->type = bb_codec_value(datagram, 0, 2);
    uint32_t length = (uint32_t)bb_codec_value(datagram, 0, 4);
    int segment = bb_codec_value(datagram, 0, 1);
    header->more = segment & MORE;
    header->segment = segment % MORE;
    header->sequence = bb_codec_value(datagram, 0, 1);
    uint32_t checksum = (uint32_t)bb_codec_value(datagram, 0, 4);
    bb_codec_blank(datagram, 4);
    if (datagram->overrun)
        return bb_invalid(error, "its datagram's %zu bytes are too few for a header", datagram->end);
    if (length != datagram->end)
        return bb_invalid(error, "its header says %u bytes, but its datagram has %zu", length, datagram->end);
    uint32_t own = checksum_of(datagram->bytes, datagram->bytes + datagram->at, datagram->end - datagram->at);
    return checksum == own || bb_invalid(error, "its checksum is %08x, and should be %08x", checksum, own);
}

bool bb_p7_reassembler_init(struct bb_p7_reassembler *reassembler, size_t longest, struct bb_error *error)
{
    uint8_t *bytes = bb_memory_allocate((BB_P7_ASSEMBLIES + 1) * longest, true, error);
    *reassembler = (struct bb_p7_reassembler){.whole = {bytes, .end = longest, .writing = true}};
    for (size_t i = 0; bytes && i < BB_P7_ASSEMBLIES; i++)
        reassembler->assemblies[i].store =
            (struct bb_codec){bytes + (i + 1) * longest, .end = longest, .writing = true};
    return bytes != NULL;
}

void bb_p7_reassembler_free(struct bb_p7_reassembler *reassembler)
{
    free(reassembler->whole.bytes);
}

void bb_p7_reassembler_clear(struct bb_p7_reassembler *reassembler)
{
    for (int i = 0; i < BB_P7_ASSEMBLIES; i++)
        reassembler->assemblies[i].come = 0;
}

static void abandon(struct bb_p7_reassembler *reassembler, struct bb_p7_assembly *assembly)
{
    reassembler->abandoned += assembly->come > 0;
    assembly->come = 0;
}

static void abandon_old(struct bb_p7_reassembler *reassembler, bool begins_message, int64_t now_ns)
{
    for (struct bb_p7_assembly *old = reassembler->assemblies; old < reassembler->assemblies + BB_P7_ASSEMBLIES;
         old++) {
        old->overtaken += old->come && begins_message;
        if (old->overtaken >= MOST_OVERTAKING || now_ns - old->begun_ns > ASSEMBLY_NS)
            abandon(reassembler, old);
    }
}

/* The message's own, or else a free one, or else the oldest. */
static struct bb_p7_assembly *assembly_of(struct bb_p7_reassembler *reassembler, const struct bb_p7_header *header,
                                          int64_t now_ns)
{
    struct bb_p7_assembly *taken = reassembler->assemblies;
    for (struct bb_p7_assembly *one = taken; one < reassembler->assemblies + BB_P7_ASSEMBLIES; one++) {
        if (one->come && one->sequence == header->sequence && one->type == header->type)
            return one;
        if (taken->come && (!one->come || one->begun_ns < taken->begun_ns))
            taken = one;
    }
    abandon(reassembler, taken);
    *taken = (struct bb_p7_assembly){header->type, header->sequence, .begun_ns = now_ns,
                                     .store = {taken->store.bytes, .end = taken->store.end, .writing = true}};
    return taken;
}

static bool add_segment(struct bb_p7_assembly *assembly, const struct bb_p7_header *header, struct bb_message *part,
                        struct bb_error *error)
{
    if (assembly->segments[header->segment].has_come)
        return bb_invalid(error, "its segment %d has come twice", header->segment);
    bool passes_end = assembly->count && (header->segment >= assembly->count || !header->more);
    for (int later = header->segment + 1; !header->more && later < BB_P7_MOST_SEGMENTS; later++)
        passes_end |= assembly->segments[later].has_come;
    if (passes_end)
        return bb_invalid(error, "its segment %d and an earlier one disagree about which is the last", header->segment);
    if (part->length > assembly->store.end - assembly->store.at) {
        assembly->come = 0;
        return bb_invalid(error, "its segments have more than this cell's longest message, %zu bytes",
                          assembly->store.end);
    }
    assembly->segments[header->segment] = (struct bb_p7_segment){true, assembly->store.at, part->length};
    bb_codec_array(&assembly->store, part->body.bytes, part->length);
    assembly->come++;
    assembly->count = header->more ? assembly->count : header->segment + 1;
    return true;
}

enum bb_p7_outcome bb_p7_take(struct bb_p7_reassembler *reassembler, struct bb_codec datagram, int64_t now_ns,
                              struct bb_message *message, struct bb_error *error)
{
    struct bb_p7_header header;
    bool is_sound = bb_p7_read_header(&datagram, &header, error);
    *message = (struct bb_message){datagram.overrun ? -1 : header.type, .length = datagram.end - datagram.at};
    if (!is_sound)
        return BB_P7_REFUSED;
    message->body = (struct bb_codec){datagram.bytes + datagram.at, .end = message->length, .big_endian = true};
    abandon_old(reassembler, !header.segment, now_ns);
    if (!header.more && !header.segment)
        return BB_P7_WHOLE;
    struct bb_p7_assembly *assembly = assembly_of(reassembler, &header, now_ns);
    if (!add_segment(assembly, &header, message, error))
        return BB_P7_REFUSED;
    if (assembly->come != assembly->count)
        return BB_P7_KEPT;
    struct bb_codec whole = reassembler->whole;
    for (int i = 0; i < assembly->count; i++)
        bb_codec_array(&whole, assembly->store.bytes + assembly->segments[i].at, assembly->segments[i].length);
    assembly->come = 0;
    *message = (struct bb_message){header.type, whole.at, {whole.bytes, .end = whole.at, .big_endian = true}};
    return BB_P7_WHOLE;
}

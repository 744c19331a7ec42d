#include "phy/sch/block.h"

#include <inttypes.h>
#include <string.h>

void bb_block_describe(struct bb_block *block, const struct bb_user *user)
{
    block->rnti = user->grant.rnti;
    block->harq_id = user->grant.harq_id;
    block->transmissions = bb_max(user->soft.transmissions, 1);
    block->tb_bits = user->transport.tb_bits;
    block->freshness = user->freshness;
}

void bb_print_json_text(FILE *file, const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        if (*c < ' ')
            fprintf(file, "\\u%04x", *c);
        else if (*c == '"' || *c == '\\')
            fprintf(file, "\\%c", *c);
        else
            putc(*c, file);
}

/* The eight digits of four bytes, in the order of a little-endian word's bytes. */
static uint64_t hex_digits(uint32_t bytes)
{
    const uint64_t ones = UINT64_MAX / 0xff;
    uint64_t spread = (bytes | (uint64_t)bytes << 16) & UINT64_C(0x0000ffff0000ffff);
    spread = (spread | spread << 8) & UINT64_C(0x00ff00ff00ff00ff);
    uint64_t digits = (spread >> 4 | spread << 8) & 0xf * ones, letters = (digits + 6 * ones) >> 4 & ones;
    return digits + '0' * ones + ('a' - '0' - 10) * letters;
}

static void print_hex(FILE *file, const uint8_t *bytes, int count)
{
    uint32_t words[512];
    uint64_t text[BB_COUNT(words)];
    for (int part; count > 0; bytes += part, count -= part) {
        part = bb_min(count, (int)sizeof words);
        int used = bb_ceil_div(part, sizeof *words);
        words[used - 1] = 0;
        memcpy(words, bytes, (size_t)part);
        for (int i = 0; i < used; i++)
            text[i] = hex_digits(words[i]);
        fwrite(text, 2, (size_t)part, file);
    }
}

static void print_measurements(FILE *file, const struct bb_measurements *measured)
{
    fprintf(file, ", \"detected\": %s", measured->detected ? "true" : "false");
    if (!isnan(measured->power_dbfs))
        fprintf(file, ", \"power_dbfs\": %.1f", measured->power_dbfs);
    if (!isnan(measured->timing_advance_ns))
        fprintf(file, ", \"timing_advance_ns\": %ld", lroundf(measured->timing_advance_ns));
    if (!isnan(measured->frequency_offset_hz))
        fprintf(file, ", \"frequency_offset_hz\": %ld", lroundf(measured->frequency_offset_hz));
    fprintf(file, ", \"ldpc_iterations\": %d", measured->ldpc_iterations);
}

static void print_uci(FILE *file, const struct bb_uci *uci)
{
    static const char *const names[BB_UCI_KINDS] = {"harq", "sr", "csi1", "csi2"};
    for (int kind = 0; kind < BB_UCI_KINDS; kind++) {
        const struct bb_uci_field *field = &uci->fields[kind];
        if (!field->ok)
            continue;
        fprintf(file, ", \"%s\": \"", names[kind]);
        for (int i = 0; i < field->count; i++)
            putc('0' + bb_bit_at(field->words, i), file);
        putc('"', file);
    }
}

/* Not through Jansson, which would copy each payload three times over. */
void bb_block_print(FILE *file, const char *cell_name, const struct bb_block *block)
{
    fputs("{\"cell\": \"", file);
    bb_print_json_text(file, cell_name);
    fprintf(file, "\", \"sfn\": %d, \"slot\": %d, \"rnti\": %d, \"tb_bits\": %d, \"crc_ok\": %s", block->sfn,
            block->slot, block->rnti, block->tb_bits, block->crc_ok ? "true" : "false");
    if (block->harq_id != BB_NO_HARQ_ID)
        fprintf(file, ", \"harq_id\": %d", block->harq_id);
    if (block->transmissions > 1)
        fprintf(file, ", \"transmissions\": %d", block->transmissions);
    if (block->saved_by_sic)
        fputs(", \"saved_by_sic\": true", file);
    if (!isnan(block->sinr_db))
        fprintf(file, ", \"sinr_db\": %.1f", block->sinr_db);
    if (block->measured.taken)
        print_measurements(file, &block->measured);
    if (block->freshness != BB_SOUNDING_FRESH)
        fprintf(file, ", \"sounding\": \"%s\"", block->freshness == BB_SOUNDING_NONE ? "none" : "stale");
    if (block->live)
        fprintf(file, ", \"timing\": \"%s\", \"latency_us\": %" PRId64, bb_outcome_name(block->outcome),
                block->latency_ns / 1000);
    if (block->live && block->outcome == BB_GIVEN_UP)
        fprintf(file, ", \"reason\": \"%s\"", bb_loss_name(block->loss));
    if (block->missing_samples)
        fprintf(file, ", \"missing_samples\": %d", block->missing_samples);
    if (block->uci)
        print_uci(file, block->uci);
    if (block->crc_ok && block->payload) {
        fputs(", \"payload\": \"", file);
        print_hex(file, block->payload, block->tb_bits / 8);
        putc('"', file);
    }
    fputs("}\n", file);
}

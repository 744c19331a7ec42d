#include "recording/sigmf_datatype.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool bb_sigmf_datatype_parse(const char *name, struct bb_sigmf_datatype *type, struct bb_error *error)
{
    static const struct bb_sigmf_datatype types[] = {{'f', .bytes = 4}, {'f', .bytes = 8}, {'i', .bytes = 1},
                                                     {'i', .bytes = 2}, {'i', .bytes = 4}, {'u', .bytes = 1},
                                                     {'u', .bytes = 2}, {'u', .bytes = 4}};
    for (int i = 0; i < BB_COUNT(types) && (name[0] == 'c' || name[0] == 'r'); i++) {
        char stem[16];
        int length = snprintf(stem, sizeof stem, "%c%c%d", name[0], types[i].kind, 8 * types[i].bytes);
        if (strncmp(name, stem, (size_t)length) != 0)
            continue;
        const char *order = name + length;
        if (name[0] == 'r')
            return bb_invalid(error, "core:datatype \"%.32s\" is of real samples; a cell needs complex ones, I and Q",
                              name);
        if (!order[0] && types[i].bytes > 1)
            return bb_invalid(error, "core:datatype \"%s\" lacks the byte order; write \"%s_le\" or \"%s_be\"", stem,
                              stem, stem);
        *type = types[i];
        type->zero = type->kind == 'u' ? UINT32_C(1) << (8 * type->bytes - 1) : 0;
        type->big_endian = strcmp(order, "_be") == 0;
        if (!order[0] || type->big_endian || strcmp(order, "_le") == 0)
            return true;
    }
    return bb_invalid(error,
                      "core:datatype \"%.32s\" is none of SigMF's: ci8 and cu8, or cf32, cf64, ci16, ci32, cu16 and "
                      "cu32 with _le or _be",
                      name);
}

enum bb_sample_format bb_sigmf_datatype_format(struct bb_sigmf_datatype type)
{
    return type.bytes <= 2 ? BB_SAMPLES_CI16 : BB_SAMPLES_CF32;
}

bool bb_sigmf_datatype_is_native(struct bb_sigmf_datatype type)
{
    return !type.big_endian && type.bytes == (type.kind == 'i' ? 2 : type.kind == 'f' ? 4 : 0);
}

static uint64_t bits_of(struct bb_sigmf_datatype type, const void *from, int index)
{
    uint64_t bits = 0;
    memcpy(&bits, (const char *)from + index * type.bytes, (size_t)type.bytes);
    return type.big_endian ? __builtin_bswap64(bits) >> (64 - 8 * type.bytes) : bits;
}

bool bb_sigmf_datatype_find_zero(struct bb_sigmf_datatype *type, const void *from, int values)
{
    double sum = 0;
    int count = 0;
    for (int i = 0; type->kind == 'u' && i < values; i++) {
        sum += (double)bits_of(*type, from, i);
        count += bits_of(*type, from, i) != 0;
    }
    if (count)
        type->zero = UINT32_C(1) << bb_min((int)lround(log2(sum / count)), 8 * type->bytes - 1);
    return count || type->kind != 'u';
}

static int compare_ints(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

bool bb_sigmf_datatype_gain(struct bb_sigmf_datatype type, const void *from, int values, int *exponent)
{
    enum { WANTED = 63, USUAL = 40 };
    int exponents[WANTED], count = 0;
    *exponent = 0;
    if (type.bytes != sizeof(double))
        return true;
    for (int i = 0; i < values && count < WANTED; i++) {
        uint64_t bits = bits_of(type, from, i);
        double value;
        memcpy(&value, &bits, sizeof value);
        if (isfinite(value) && value != 0)
            exponents[count++] = ilogb(value);
    }
    qsort(exponents, (size_t)count, sizeof *exponents, compare_ints);
    if (count && abs(exponents[count / 2]) > USUAL)
        *exponent = bb_min(-exponents[count / 2], DBL_MAX_EXP - 1);
    return count > 0;
}

/* The compiler's own vectors, so that every processor gets its SIMD instructions. */
enum { LANES = 8 };
#define VECTOR(type) type __attribute__((vector_size(LANES * sizeof(type)), aligned(1), may_alias))
typedef VECTOR(uint8_t) bytes;
typedef VECTOR(uint16_t) halves;
typedef VECTOR(uint32_t) words;
typedef VECTOR(int32_t) integers;
typedef VECTOR(uint64_t) longs;
typedef VECTOR(float) floats;
typedef VECTOR(double) doubles;

static void convert_short(struct bb_sigmf_datatype type, const void *from, int vectors, halves *to)
{
    uint16_t zero = (uint16_t)(type.bytes == 1 ? type.zero << 8 : type.zero);
    for (int i = 0; i < vectors; i++) {
        halves value =
            type.bytes == 1 ? __builtin_convertvector(((const bytes *)from)[i], halves) : ((const halves *)from)[i];
        if (type.bytes == 1 || type.big_endian)
            value = value << 8 | value >> 8;
        to[i] = value - zero;
    }
}

static void convert_words(struct bb_sigmf_datatype type, const words *from, int vectors, floats *to)
{
    for (int i = 0; i < vectors; i++) {
        words value = from[i];
        if (type.big_endian) {
            value = value << 16 | value >> 16;
            value = (value & 0x00ff00ff) << 8 | (value >> 8 & 0x00ff00ff);
        }
        if (type.kind == 'f')
            to[i] = (floats)value;
        else
            to[i] = __builtin_convertvector((integers)(value - type.zero), floats) * 0x1p-31f;
    }
}

static void convert_doubles(bool big_endian, const longs *from, int vectors, double gain, floats *to)
{
    for (int i = 0; i < vectors; i++) {
        longs value = from[i];
        if (big_endian) {
            value = value << 32 | value >> 32;
            value = (value & 0x0000ffff0000ffff) << 16 | (value >> 16 & 0x0000ffff0000ffff);
            value = (value & 0x00ff00ff00ff00ff) << 8 | (value >> 8 & 0x00ff00ff00ff00ff);
        }
        to[i] = __builtin_convertvector((doubles)value * gain, floats);
    }
}

void bb_sigmf_datatype_convert(struct bb_sigmf_datatype type, const void *from, int values, int exponent, void *to)
{
    int vectors = bb_ceil_div(values, LANES);
    if (type.bytes <= 2)
        convert_short(type, from, vectors, to);
    else if (type.bytes == 4)
        convert_words(type, from, vectors, to);
    else
        convert_doubles(type.big_endian, from, vectors, ldexp(1, exponent), to);
}

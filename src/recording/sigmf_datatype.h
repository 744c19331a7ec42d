/* SigMF's complex datatypes, and their conversion to the two that the devices take. Private to the SigMF reader. Pure
 * functions. */
#ifndef BB_RECORDING_SIGMF_DATATYPE_H
#define BB_RECORDING_SIGMF_DATATYPE_H

#include "base/error.h"
#include "nr/cell.h"

struct bb_sigmf_datatype {
    char kind; /* f, i or u */
    int bytes; /* of I, and of Q */
    bool big_endian;
    uint32_t zero; /* of an unsigned one */
};

bool bb_sigmf_datatype_parse(const char *name, struct bb_sigmf_datatype *type, struct bb_error *error);

/* The format that holds its samples. Full scale stays full scale. */
enum bb_sample_format bb_sigmf_datatype_format(struct bb_sigmf_datatype type);

/* Whether it is that format already. */
bool bb_sigmf_datatype_is_native(struct bb_sigmf_datatype type);

/* Doubles may lie beyond the range of floats. This is a power of two that brings these to about 1, as its exponent: 0
 * for other types and usual levels. False if they are all zero, or not finite. */
bool bb_sigmf_datatype_gain(struct bb_sigmf_datatype type, const void *from, int values, int *exponent);

/* A converter of fewer bits than an unsigned type has its zero at a lower power of two. This sets the one nearest to
 * the mean of some values; or is false, if they are all 0. */
bool bb_sigmf_datatype_find_zero(struct bb_sigmf_datatype *type, const void *from, int values);

enum { BB_SIGMF_SPARE_BYTES = 64 };

/* Converts values of I and Q, doubles with that gain. It reads and writes up to BB_SIGMF_SPARE_BYTES beyond them. */
void bb_sigmf_datatype_convert(struct bb_sigmf_datatype type, const void *from, int values, int exponent, void *to);

#endif

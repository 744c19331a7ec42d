/* Columns of text from a list of JSON objects, lined up in any script. */
#ifndef BB_TOOLS_TABLE_H
#define BB_TOOLS_TABLE_H

#include <jansson.h>

struct bb_column {
    const char *heading; /* NULL ends a table */
    const char *path;    /* of keys, with dots between */
    int decimals;        /* of a number, or one of those below */
    double scale;        /* 0 for 1 */
};

enum { BB_TEXT = -1, BB_AS_NEEDED = -2 };

/* A column that is empty in every row is left out. With `most_rows` 0 all are printed. */
void bb_table_print(const struct bb_column *columns, json_t *rows, int most_rows);

json_t *bb_json_at(json_t *object, const char *path);

/* "?" if it is not there. */
const char *bb_text_at(json_t *object, const char *path);
double bb_number_at(json_t *object, const char *path);

#endif

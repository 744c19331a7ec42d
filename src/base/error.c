#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* The length of the UTF-8 character that begins here, or 0 if none does. */
static int character_length(const unsigned char *text)
{
    static const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
    int length = text[0] < 0x80   ? 1
                 : text[0] < 0xc0 ? 0
                 : text[0] < 0xe0 ? 2
                 : text[0] < 0xf0 ? 3
                 : text[0] < 0xf8 ? 4
                                  : 0;
    unsigned code = text[0] & 0x7fu >> length;
    for (int i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    return code >= least[length] && code <= 0x10ffff && code >> 11 != 0xd800 >> 11 ? length : 0;
}

/* A message may quote what is not text, or cut a quotation off in mid-character; and it may have to go into JSON. */
static void make_valid(char *text)
{
    for (int length; *text; text += length)
        if (!(length = character_length((const unsigned char *)text)))
            *text = '?';
}

void bb_error_set(struct bb_error *error, enum bb_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    make_valid(error->message);
    error->status = status;
}

void bb_error_prefix(struct bb_error *error, const char *format, ...)
{
    struct bb_error cause = *error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    size_t used = strlen(error->message);
    snprintf(error->message + used, sizeof error->message - used, "%s", cause.message);
    make_valid(error->message);
}

#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

void bb_error_set(struct bb_error *error, enum bb_status status, const char *format, ...)
{
    char message[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    bb_text_escape(error->message, sizeof error->message, message);
    error->status = status;
}

void bb_error_prefix(struct bb_error *error, const char *format, ...)
{
    char message[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    strncat(message, error->message, sizeof message - 1 - strlen(message));
    bb_text_escape(error->message, sizeof error->message, message);
}

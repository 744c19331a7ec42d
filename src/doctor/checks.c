#include "doctor/checks.h"

#include <stdarg.h>

void bb_doctor_report(struct bb_doctor *doctor, const char *name, enum bb_finding status, const char *advice,
                      const char *format, ...)
{
    static const char *const statuses[] = {"ok", "warning", "problem"};
    va_list arguments;
    va_start(arguments, format);
    json_array_append_new(doctor->checks,
                          json_pack("{ss ss so* ss*}", "check", name, "result", statuses[status], "finding",
                                    json_vsprintf(format, arguments), "advice", status == BB_FINE ? NULL : advice));
    va_end(arguments);
    doctor->counts[status]++;
}

#include "config/value.h"

#include <arpa/inet.h>
#include <limits.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

_Static_assert(sizeof(enum bb_detector) == sizeof(int) && sizeof(enum bb_mcs_table) == sizeof(int) &&
                   sizeof(enum bb_policy) == sizeof(int) && sizeof(enum bb_spreading) == sizeof(int) &&
                   sizeof(enum bb_split) == sizeof(int) && sizeof(enum bb_compression) == sizeof(int) &&
                   sizeof(enum bb_log_level) == sizeof(int) && sizeof(enum bb_weighting) == sizeof(int),
               "choices are stored as int");

static const char DIGITS[] = "0123456789";

static bool same_word(const char *text, const char *word)
{
    for (; *text && bb_ascii_lower(*text) == bb_ascii_lower(*word); text++)
        word++;
    return !*text && !*word;
}

/* Decimal, with or without leading zeros, or hexadecimal. Every whole number that a key takes is exact in a double. */
static bool parse_number(const char *text, double *number)
{
    char bare[64], *end = bare;
    size_t length = 0;
    for (const char *c = text + strspn(text, " "); *c; c++) {
        if (length == sizeof bare - 1)
            return false;
        if (*c != '_' || length == 0)
            bare[length++] = *c;
    }
    bare[length] = '\0';
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return false;
    *number = strtod_l(bare, &end, plain);
    freelocale(plain);
    return end != bare && end[strspn(end, " ")] == '\0' && isfinite(*number);
}

/* A limit has at most two decimals, which are printed as integers to keep the locale's separator out. */
static void describe_range(const struct bb_key *key, char *text, size_t size)
{
    if (key->low == -INT_MAX)
        text[0] = '\0';
    else if (key->low == floor(key->low))
        snprintf(text, size, " (%.0f to %.0f)", key->low, key->high);
    else
        snprintf(text, size, " (%d.%02ld to %.0f)", (int)key->low, lround(key->low * 100) % 100, key->high);
}

static bool read_number(const struct bb_key *key, const char *text, double *number, struct bb_error *error)
{
    char range[64];
    describe_range(key, range, sizeof range);
    if (!parse_number(text, number)) {
        const char *advice = bb_key_takes_list(key) ? "; write a list as [0, 1]"
                                                    : "; write decimals with a point, and thousands without a comma";
        return bb_invalid(error, "\"%.64s\" is not a number%s%s", text, range, strchr(text, ',') ? advice : "");
    }
    if (key->type != BB_KEY_REAL && key->type != BB_KEY_REALS && *number != floor(*number))
        return bb_invalid(error, "%s is not a whole number%s", text, range);
    if (*number < key->low || *number > key->high)
        return bb_invalid(error, "%s is out of range%s", text, range);
    return true;
}

static bool set_number(const struct bb_key *key, void *place, const char *text, struct bb_error *error)
{
    double number;
    if (!read_number(key, text, &number, error))
        return false;
    if (key->type == BB_KEY_REAL)
        *(double *)place = number;
    else if (key->type == BB_KEY_INT64 || key->type == BB_KEY_FREQUENCY)
        *(int64_t *)place = (int64_t)number;
    else
        *(int *)place = (int)number;
    return true;
}

static bool set_frequency(const struct bb_key *key, int64_t *hz, const char *text, struct bb_error *error)
{
    static const char *const units[] = {"GHz", "MHz", "kHz", "Hz"};
    size_t length = strlen(text);
    for (int i = 0; i < BB_COUNT(units); i++) {
        char digits[64];
        double number;
        size_t rest = length - strlen(units[i]);
        if (length <= strlen(units[i]) || rest >= sizeof digits || !same_word(text + rest, units[i]))
            continue;
        /* A word processor keeps a unit by its number with a no-break space. */
        snprintf(digits, sizeof digits, "%.*s", (int)bb_min64((int64_t)rest, (int64_t)strcspn(text, "\xc2\xe2")), text);
        if (!parse_number(digits, &number))
            return bb_invalid(error, "\"%.64s\" is not a frequency; write it as 3.5 GHz or 3489.42 MHz", text);
        number = round(number * pow(1000, BB_COUNT(units) - 1 - i));
        if (number < key->low || number > key->high)
            return bb_invalid(error, "%s is out of range (%.0f MHz to %.0f GHz)", text, key->low / 1e6,
                              key->high / 1e9);
        *hz = (int64_t)number;
        return true;
    }
    double number;
    if (key->low > 0 && parse_number(text, &number) && number < key->low)
        return bb_invalid(error, "%s needs a unit, as in 3.5 GHz or 3489.42 MHz", text);
    return set_number(key, hz, text, error);
}

static int find_choice(const char *const *choices, const char *text)
{
    double given, choice;
    for (int i = 0; choices && choices[i]; i++)
        if ((choices[i][0] && same_word(text, choices[i])) ||
            (parse_number(text, &given) && parse_number(choices[i], &choice) && given == choice))
            return i;
    return -1;
}

static bool set_choice(const struct bb_key *key, void *place, const char *text, struct bb_error *error)
{
    int index = find_choice(key->choices, text);
    if (index >= 0) {
        if (key->type != BB_KEY_FIXED)
            *(int *)place = key->type == BB_KEY_CHOICE ? index : (int)strtol(key->choices[index], NULL, 10);
        return true;
    }
    char allowed[128] = "";
    for (int i = 0; key->choices[i]; i++) {
        size_t used = strlen(allowed);
        const char *separator = key->choices[i + 1] ? ", " : " or ";
        if (key->choices[i][0])
            snprintf(allowed + used, sizeof allowed - used, "%s%s", i ? separator : "", key->choices[i]);
    }
    return bb_invalid(error, "\"%.64s\" is not allowed; use %s", text, allowed);
}

static bool set_switch(enum bb_switch *place, const char *text, struct bb_error *error)
{
    static const char *const words[] = {"true", "false", "on", "off", "yes", "no", "1", "0", NULL};
    int index = find_choice(words, text);
    if (index < 0)
        return bb_invalid(error, "\"%.64s\" is not allowed; use true or false", text);
    *place = index % 2 ? BB_SWITCH_OFF : BB_SWITCH_ON;
    return true;
}

static bool set_flag(bool *place, const char *text, struct bb_error *error)
{
    enum bb_switch value = BB_SWITCH_OFF;
    bool fine = set_switch(&value, text, error);
    *place = value == BB_SWITCH_ON;
    return fine;
}

static bool set_optional(const struct bb_key *key, struct bb_optional *place, const char *text, struct bb_error *error)
{
    place->given = true;
    return set_number(key, &place->value, text, error);
}

static bool set_bits(struct bb_bit_string *bits, const char *text, struct bb_error *error)
{
    size_t count = strspn(text, "01");
    if (!count || text[count])
        return bb_invalid(error, "character %zu is not 0 or 1; write the bits in quotes, as in \"0110\"", count + 1);
    if (count > BB_MAX_STRING_BITS)
        return bb_invalid(error, "%zu bits are too many", count);
    *bits = (struct bb_bit_string){.count = (int)count};
    for (int i = 0; i < bits->count; i++)
        if (text[i] == '1')
            bb_bit_set(bits->words, i);
    return true;
}

static bool set_pmi(const struct bb_key *key, struct bb_precoding *precoding, const char *text, int index,
                    struct bb_error *error)
{
    double pmi = 0;
    if (index >= BB_MAX_PRGS)
        return bb_invalid(error, "too many numbers; give one, or one for each PRG (at most %d)", BB_MAX_PRGS);
    bool fine = read_number(key, text, &pmi, error);
    precoding->pmis[index] = (uint16_t)pmi;
    precoding->count = index + 1;
    return fine;
}

static bool set_beam(const struct bb_key *key, struct bb_beam_ids *beams, const char *text, int index,
                     struct bb_error *error)
{
    double id = 0;
    if (index >= BB_MAX_STREAMS)
        return bb_invalid(error, "too many numbers; give at most one for each stream");
    bool fine = read_number(key, text, &id, error);
    beams->ids[index] = (uint16_t)id;
    beams->count = index + 1;
    return fine;
}

static bool set_text(const struct bb_key *key, void *place, const char *text, struct bb_error *error)
{
    size_t length = strlen(text);
    if (length == 0 || length > (size_t)key->high)
        return bb_invalid(error, "is %zu bytes long (1 to %.0f)", length, key->high);
    for (const char *c = text; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            return bb_invalid(error, "holds a line break or another control character; remove it");
    if (key->type == BB_KEY_NAME) {
        /* Names go as they are into results, tables and metrics. */
        if (!bb_text_is_printable(text))
            return bb_invalid(error, "\"%s\" holds a control character or a non-character; remove it", text);
        memcpy(place, text, length + 1);
        return true;
    }
    char **path = place;
    free(*path);
    *path = strdup(text);
    return *path || bb_fail(error, "out of memory");
}

/* A letter may have a count before it, and periods may be set apart. */
static bool set_pattern(const struct bb_key *key, char *pattern, const char *text, struct bb_error *error)
{
    long length = 0;
    const char *next = text;
    do {
        size_t digits = strspn(next, DIGITS);
        long count = digits ? strtol(next, NULL, 10) : 1;
        if (!next[digits] || !strchr("DSUdsu", next[digits]))
            return bb_invalid(error, "\"%.64s\" is not a pattern; use D, S or U for each slot, as in DDDSU or 7D1S2U",
                              text);
        if (count > (long)key->high - length)
            return bb_invalid(error, "has too many slots (at most %.0f)", key->high);
        memset(pattern + length, bb_ascii_lower(next[digits]) - 'a' + 'A', (size_t)count);
        length += count;
        next += digits + 1;
        next += strspn(next, " +,");
    } while (*next);
    pattern[length] = '\0';
    return length || bb_invalid(error, "\"%.64s\" has no slots", text);
}

/* -1 unless the text is all decimal digits. */
static long parse_digits(const char *text)
{
    return text[0] && !text[strspn(text, DIGITS)] ? strtol(text, NULL, 10) : -1;
}

static bool set_host(struct bb_address *address, char *host, uint16_t port)
{
    size_t length = strlen(host);
    if (length > 2 && host[0] == '[' && host[length - 1] == ']') {
        struct sockaddr_in6 *v6 = (struct sockaddr_in6 *)&address->socket;
        *v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
        address->length = sizeof *v6;
        host[length - 1] = '\0';
        return inet_pton(AF_INET6, host + 1, &v6->sin6_addr) == 1;
    }
    struct sockaddr_in *v4 = (struct sockaddr_in *)&address->socket;
    *v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
    address->length = sizeof *v4;
    return inet_pton(AF_INET, same_word(host, "localhost") ? "127.0.0.1" : host, &v4->sin_addr) == 1;
}

static bool set_address(struct bb_address *address, const char *text, struct bb_error *error)
{
    char host[sizeof address->text];
    const char *colon = strrchr(text, ':');
    long port = colon && strlen(text) < sizeof host ? parse_digits(colon + 1) : -1;
    if (port >= 0)
        snprintf(host, sizeof host, "%.*s", (int)(colon - text), text);
    if (port < 0 || !set_host(address, host, (uint16_t)port))
        return bb_invalid(error,
                          "\"%.64s\" is not a numeric address with a port; write it as 127.0.0.1:5000, "
                          "\"[::1]:5000\" or localhost:5000",
                          text);
    if (port < 1 || port > UINT16_MAX)
        return bb_invalid(error, "port %s is out of range (1 to %d)", colon + 1, UINT16_MAX);
    snprintf(address->text, sizeof address->text, "%s", text);
    return true;
}

/* What follows `sim:`, which is a profile and perhaps `*N`. */
static bool parse_sim(const char *text, struct bb_device_config *device, int *copies, struct bb_error *error)
{
    const char *star = strrchr(text, '*');
    size_t length = star ? (size_t)(star - text) : strlen(text);
    long count = star ? parse_digits(star + 1 + strspn(star + 1, " ")) : 1;
    while (length > 0 && text[length - 1] == ' ')
        length--;
    if (length == 0)
        return bb_invalid(error, "sim needs a profile, as in sim:a100, sim:a100*4 or sim:FILE");
    if (length >= sizeof device->profile)
        return bb_invalid(error, "the profile \"%.16s...\" is %zu bytes long (1 to %zu)", text, length,
                          sizeof device->profile - 1);
    if (count < 1 || count > BB_MAX_DEVICES)
        return bb_invalid(error, "\"sim:%s\" needs a number of devices after the * (1 to %d)", text, BB_MAX_DEVICES);
    *device = (struct bb_device_config){.kind = BB_DEVICE_SIM};
    memcpy(device->profile, text, length);
    *copies = (int)count;
    return true;
}

const char *bb_device_kind_name(enum bb_device_kind kind)
{
    static const char *const names[] = {"auto", "cpu", "cuda", "sim", "mpi"};
    return names[kind];
}

static bool parse_device(const char *text, struct bb_device_config *device, int *copies, struct bb_error *error)
{
    enum { MAX_GPU_INDEX = 255 };
    char kind[8];
    size_t length = strcspn(text, ":");
    snprintf(kind, sizeof kind, "%.*s", (int)length, text);
    bool numbered = text[length] == ':', cpu = same_word(kind, "cpu"), mpi = same_word(kind, "mpi");
    if (same_word(kind, "sim"))
        return parse_sim(text + length + numbered, device, copies, error);
    if (same_word(text, "auto")) {
        *device = (struct bb_device_config){.kind = BB_DEVICE_AUTO, .number = BB_DEVICE_ALL};
        return true;
    }
    if (!cpu && !mpi && !same_word(kind, "cuda"))
        return bb_invalid(
            error,
            "\"%s\" is not a device; use auto, cpu, cpu:WORKERS, cuda, cuda:INDEX, mpi, mpi:INDEX or sim:PROFILE",
            text);
    long number = numbered ? parse_digits(text + length + 1) : BB_DEVICE_ALL;
    if (numbered && cpu && (number < 1 || number > BB_MAX_WORKERS))
        return bb_invalid(error, "\"%s\" needs a number of workers (1 to %d)", text, BB_MAX_WORKERS);
    if (numbered && !cpu && (number < 0 || number > MAX_GPU_INDEX))
        return bb_invalid(error, "\"%s\" needs the index of a %s (0 to %d)", text, mpi ? "lent device" : "GPU",
                          MAX_GPU_INDEX);
    *device = (struct bb_device_config){.kind = cpu   ? BB_DEVICE_CPU
                                                : mpi ? BB_DEVICE_MPI
                                                      : BB_DEVICE_CUDA,
                                        .number = (int)number};
    return true;
}

static bool add_device(struct bb_pool_config *pool, const char *text, struct bb_error *error)
{
    struct bb_device_config device;
    int copies = 1;
    if (!parse_device(text, &device, &copies, error))
        return false;
    if (pool->device_count + copies > BB_MAX_DEVICES)
        return bb_invalid(error, "too many devices (at most %d)", BB_MAX_DEVICES);
    for (int i = 0; i < pool->device_count; i++) {
        const struct bb_device_config *other = &pool->devices[i];
        if (device.kind == BB_DEVICE_AUTO || other->kind == BB_DEVICE_AUTO)
            return bb_invalid(error, "auto chooses all the devices, so it must stand alone");
        if (bb_device_kind_is_indexed(device.kind) && other->kind == device.kind &&
            (device.number == other->number || device.number == BB_DEVICE_ALL || other->number == BB_DEVICE_ALL))
            return device.kind == BB_DEVICE_MPI
                       ? bb_invalid(error, "%s names a device twice; list each once (mpi alone is all that are lent)",
                                    text)
                       : bb_invalid(error, "%s names a GPU twice; list each once (cuda alone is every GPU)", text);
    }
    for (int i = 0; i < copies; i++)
        pool->devices[pool->device_count++] = device;
    return true;
}

static bool set_devices(struct bb_pool_config *pool, const char *text, int index, struct bb_error *error)
{
    if (index == 0)
        pool->device_count = 0;
    for (;; text++) {
        char entry[sizeof pool->devices->profile + 32];
        text += strspn(text, " ");
        size_t length = strcspn(text, ","), trimmed = length;
        while (trimmed > 0 && text[trimmed - 1] == ' ')
            trimmed--;
        if (trimmed >= sizeof entry)
            return bb_invalid(error, "\"%.16s...\" is too long to be a device", text);
        snprintf(entry, sizeof entry, "%.*s", (int)trimmed, text);
        if (!add_device(pool, entry, error))
            return false;
        text += length;
        if (!*text)
            return true;
    }
}

static bool set_port(const struct bb_key *key, struct bb_dmrs *dmrs, const char *text, int index,
                     struct bb_error *error)
{
    if (index >= BB_MAX_USER_LAYERS)
        return bb_invalid(error, "too many ports for one user (1 to %d)", BB_MAX_USER_LAYERS);
    dmrs->layers = index + 1;
    return set_number(key, &dmrs->ports[index], text, error);
}

static bool set_real(const struct bb_key *key, struct bb_reals *reals, const char *text, int index,
                     struct bb_error *error)
{
    if (index >= BB_MAX_ANTENNAS)
        return bb_invalid(error, "too many numbers; give one for each antenna");
    reals->count = index + 1;
    return read_number(key, text, &reals->values[index], error);
}

static bool set_int(const struct bb_key *key, struct bb_ints *ints, const char *text, int index, struct bb_error *error)
{
    if (index >= BB_MAX_ANTENNAS)
        return bb_invalid(error, "too many numbers; give one for each antenna");
    ints->count = index + 1;
    return set_number(key, &ints->values[index], text, error);
}

/* One whose second number is missing is left with its end before its start. */
static bool set_window(const struct bb_key *key, struct bb_window *window, const char *text, int index,
                       struct bb_error *error)
{
    if (index > 1)
        return bb_invalid(error, "too many numbers; give the least and the most, as in [100, 300]");
    window->max_us = INT_MIN;
    return set_number(key, index ? &window->max_us : &window->min_us, text, error);
}

/* With colons, dashes, dots or nothing between the digits. */
static bool set_mac(struct bb_mac *mac, const char *text, struct bb_error *error)
{
    static const char HEX[] = "0123456789abcdef";
    int digits = 0;
    *mac = (struct bb_mac){.given = true};
    for (const char *c = text; *c && digits <= 2 * BB_MAC_BYTES; c++) {
        const char *digit = strchr(HEX, bb_ascii_lower(*c));
        if (digit && digits < 2 * BB_MAC_BYTES)
            mac->bytes[digits / 2] = (uint8_t)(16 * mac->bytes[digits / 2] + (digit - HEX));
        digits += digit ? 1 : strchr(":-.", *c) && digits % 2 == 0 ? 0 : 2 * BB_MAC_BYTES + 1;
    }
    return digits == 2 * BB_MAC_BYTES ||
           bb_invalid(error, "\"%.64s\" is not a MAC address; write it as 02:00:5e:10:00:01", text);
}

/* As Linux lists them: 2-5,8. */
static bool set_cpus(cpu_set_t *cpus, const char *text, int index, struct bb_error *error)
{
    if (index == 0)
        CPU_ZERO(cpus);
    for (const char *next = text;; next++) {
        long ends[2] = {-1, -1};
        for (int i = 0; i < 2; i++) {
            next += strspn(next, " ");
            ends[1] = ends[i] = strspn(next, DIGITS) ? strtol(next, NULL, 10) : -1;
            next += strspn(next, DIGITS);
            next += strspn(next, " ");
            if (i == 1 || *next != '-')
                break;
            next++;
        }
        if (ends[0] < 0 || ends[1] < ends[0] || ends[1] >= CPU_SETSIZE || (*next && *next != ','))
            return bb_invalid(error, "\"%.64s\" is not a list of CPUs (0 to %d); write it as 3, as 2-5,8 or as [2, 3]",
                              text, CPU_SETSIZE - 1);
        for (long cpu = ends[0]; cpu <= ends[1]; cpu++)
            CPU_SET(cpu, cpus);
        if (!*next)
            return true;
    }
}

bool bb_value_set(const struct bb_key *key, void *target, const char *text, int index, struct bb_error *error)
{
    void *place = (char *)target + key->offset;
    switch (key->type) {
    case BB_KEY_INT:
    case BB_KEY_INT64:
    case BB_KEY_REAL:
        return set_number(key, place, text, error);
    case BB_KEY_FREQUENCY:
        return set_frequency(key, place, text, error);
    case BB_KEY_BAND:
        return set_number(key, place, text + (bb_ascii_lower(*text) == 'n' && text[1]), error);
    case BB_KEY_NUMBER_CHOICE:
    case BB_KEY_CHOICE:
    case BB_KEY_FIXED:
        return set_choice(key, place, text, error);
    case BB_KEY_SWITCH:
        return set_switch(place, text, error);
    case BB_KEY_FLAG:
        return set_flag(place, text, error);
    case BB_KEY_OPTIONAL:
        return set_optional(key, place, text, error);
    case BB_KEY_BITS:
        return set_bits(place, text, error);
    case BB_KEY_BEAMS:
        return set_beam(key, place, text, index, error);
    case BB_KEY_PMIS:
        return set_pmi(key, place, text, index, error);
    case BB_KEY_NAME:
    case BB_KEY_PATH:
        return set_text(key, place, text, error);
    case BB_KEY_PATTERN:
        return set_pattern(key, place, text, error);
    case BB_KEY_ADDRESS:
        return set_address(place, text, error);
    case BB_KEY_DEVICES:
        return set_devices(place, text, index, error);
    case BB_KEY_PORTS:
        return set_port(key, place, text, index, error);
    case BB_KEY_REALS:
        return set_real(key, place, text, index, error);
    case BB_KEY_INTS:
        return set_int(key, place, text, index, error);
    case BB_KEY_WINDOW:
        return set_window(key, place, text, index, error);
    case BB_KEY_MAC:
        return set_mac(place, text, error);
    case BB_KEY_CPUS:
        return set_cpus(place, text, index, error);
    default:
        return bb_invalid(error, "expected keys under it, not the value \"%.64s\"", text);
    }
}

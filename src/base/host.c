#include "base/host.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool bb_host_text(const char *path, const char *key, char *text, size_t size)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char line[4096];
    bool found = false;
    while (!found && fgets(line, sizeof line, file))
        found = strncmp(line, key, strlen(key)) == 0;
    fclose(file);
    if (!found)
        return false;
    const char *rest = line + strlen(key);
    rest += strspn(rest, " \t");
    snprintf(text, size, "%.*s", (int)strcspn(rest, "\n"), rest);
    return true;
}

int64_t bb_host_number(const char *path, const char *key, int64_t otherwise)
{
    char text[64], *end;
    if (!bb_host_text(path, key, text, sizeof text))
        return otherwise;
    int64_t number = strtoll(text, &end, 10);
    return end == text ? otherwise : number;
}

bool bb_host_own_folder(char folder[PATH_MAX])
{
    static const char here = 0;
    Dl_info info;
    struct link_map *object = NULL;
    bool shared = dladdr1(&here, &info, (void **)&object, RTLD_DL_LINKMAP) && object->l_name[0];
    if (!realpath(shared ? object->l_name : "/proc/self/exe", folder))
        return false;
    *strrchr(folder, '/') = '\0';
    return true;
}

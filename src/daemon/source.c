/* The configuration, from its file and the options that override it; and noticing that the file has changed. */
#include "daemon/daemon.h"

static const int64_t LOOK_NS = 250 * BB_MS;

struct bb_config *bb_source_load(const struct bb_source *source, enum bb_config_use use, struct bb_error *error)
{
    struct bb_config *config = bb_config_load_with(source->path, use, &source->pool, error);
    if (config && !bb_config_override_places(config, source->socket, source->metrics, error)) {
        bb_config_free(config);
        return NULL;
    }
    if (config && use == BB_CONFIG_LIVE)
        bb_config_warn(config);
    return config;
}

static bool is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

void bb_source_watch(const struct bb_source *source, struct bb_source_watch *watch)
{
    stat(source->path, &watch->loaded);
}

/* It looks through the links, since the kubelet updates a ConfigMap by turning one that leads to the folder. */
bool bb_source_has_changed(const struct bb_source *source, struct bb_source_watch *watch, int64_t now_ns)
{
    struct stat before = watch->seen;
    if (!source->watches || now_ns < watch->next_ns)
        return false;
    watch->next_ns = now_ns + LOOK_NS;
    if (stat(source->path, &watch->seen) != 0 || is_same(&watch->seen, &watch->loaded) ||
        !is_same(&watch->seen, &before))
        return false;
    watch->loaded = watch->seen;
    return true;
}

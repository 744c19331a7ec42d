/* A cell's lock as a Kubernetes Lease, which the daemon reaches as its pod's service account. The API server refuses a
 * write whose resourceVersion is not the latest. */
#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "standby/lease_object.h"

enum { MOST_ANSWER_BYTES = 512 << 10, MOST_TOKEN_BYTES = 16 << 10 };
enum { HTTP_OK = 200, HTTP_CREATED = 201, HTTP_FORBIDDEN = 403, HTTP_NOT_FOUND = 404, HTTP_CONFLICT = 409 };

static const char USUAL_ACCOUNT[] = "/var/run/secrets/kubernetes.io/serviceaccount";

struct leases {
    struct bb_locks locks;
    const struct bb_standby_config *config;
    CURL *client; /* it keeps its connection */
    struct curl_slist *headers;
    char url[512]; /* of the namespace's Leases */
    char failure[CURL_ERROR_SIZE];
    size_t length;
    char answer[MOST_ANSWER_BYTES];
};

struct lease {
    struct bb_lock lock;
    struct leases *leases;
    char name[BB_NAME_SIZE + BB_LOCK_NAME_SIZE];
    json_t *object; /* as it was read last; NULL if there was none */
};

static void account_path(const struct leases *leases, const char *name, char path[PATH_MAX])
{
    const char *folder = leases->config->service_account;
    snprintf(path, PATH_MAX, "%s/%s", *folder ? folder : USUAL_ACCOUNT, name);
}

/* The first line of one of the service account's files, to be freed. NULL on error. */
static char *read_account(const struct leases *leases, const char *name, struct bb_error *error)
{
    char path[PATH_MAX];
    size_t length;
    account_path(leases, name, path);
    char *bytes = bb_file_read(path, "service account's file", MOST_TOKEN_BYTES, &length, error);
    char *text = bytes ? strndup(bytes, length) : NULL;
    if (bytes && !text)
        bb_error_set(error, BB_FAILED, "out of memory");
    free(bytes);
    if (text)
        text[strcspn(text, "\r\n")] = '\0';
    return text;
}

static size_t take_answer(char *bytes, size_t size, size_t count, void *context)
{
    struct leases *leases = context;
    if (size * count > sizeof leases->answer - leases->length)
        return 0;
    memcpy(leases->answer + leases->length, bytes, size * count);
    leases->length += size * count;
    return size * count;
}

/* Returns HTTP's status with the answer, or 0 with an error. Without a name it is about all of the Leases. */
static long request(struct leases *leases, const char *method, const char *name, const char *body, json_t **answer,
                    struct bb_error *error)
{
    char url[sizeof leases->url + sizeof((struct lease *)NULL)->name];
    char *token = read_account(leases, "token", error); /* each time, as the kubelet replaces it */
    long status = 0;
    if (!token)
        return 0;
    snprintf(url, sizeof url, "%s%s%s", leases->url, name ? "/" : "", name ? name : "");
    curl_easy_setopt(leases->client, CURLOPT_URL, url);
    curl_easy_setopt(leases->client, CURLOPT_XOAUTH2_BEARER, token);
    curl_easy_setopt(leases->client, CURLOPT_CUSTOMREQUEST, method);
    if (body)
        curl_easy_setopt(leases->client, CURLOPT_POSTFIELDS, body);
    else
        curl_easy_setopt(leases->client, CURLOPT_HTTPGET, 1L);
    free(token);
    leases->length = 0;
    CURLcode code = curl_easy_perform(leases->client);
    if (code != CURLE_OK) {
        bb_error_set(error, BB_FAILED, "cannot reach the API server: %s",
                     leases->failure[0] ? leases->failure : curl_easy_strerror(code));
        return 0;
    }
    curl_easy_getinfo(leases->client, CURLINFO_RESPONSE_CODE, &status);
    *answer = json_loadb(leases->answer, leases->length, 0, NULL);
    const char *message = json_string_value(json_object_get(*answer, "message"));
    bb_error_set(error, BB_FAILED, "%sthe API server answers %ld: %.300s",
                 status == HTTP_FORBIDDEN ? "the pod's Role must let it get, create and update leases; " : "", status,
                 message ? message : "not a Lease");
    return status;
}

static bool read_lease(struct bb_lock *lock, struct bb_lock_view *view, struct bb_error *error)
{
    struct lease *own = (struct lease *)lock;
    json_t *answer = NULL;
    long status = request(own->leases, "GET", own->name, NULL, &answer, error);
    *view = (struct bb_lock_view){0};
    view->exists = status == HTTP_OK && bb_lease_read(answer, &view->record);
    json_decref(own->object);
    own->object = view->exists ? json_incref(answer) : NULL;
    json_decref(answer);
    return view->exists || status == HTTP_NOT_FOUND;
}

static enum bb_write replace(struct bb_lock *lock, const struct bb_lock_record *record, struct bb_error *error)
{
    struct lease *own = (struct lease *)lock;
    json_t *next = bb_lease_make(own->object, own->name, record), *answer = NULL;
    char *body = json_dumps(next, JSON_COMPACT);
    long status = 0;
    if (body)
        status =
            request(own->leases, own->object ? "PUT" : "POST", own->object ? own->name : NULL, body, &answer, error);
    else
        bb_error_set(error, BB_FAILED, "out of memory");
    free(body);
    json_decref(next);
    json_decref(answer);
    return status == HTTP_OK || status == HTTP_CREATED ? BB_WRITE_DONE
           : status == HTTP_CONFLICT                   ? BB_WRITE_OVERTAKEN
                                                       : BB_WRITE_FAILED;
}

static void close_lease(struct bb_lock *lock)
{
    json_decref(((struct lease *)lock)->object);
    free(lock);
}

static struct bb_lock *open_lease(struct bb_locks *locks, const char *cell, struct bb_error *error)
{
    static const struct bb_lock_ops ops = {read_lease, replace, close_lease, 5 * BB_MS, BB_SECOND};
    struct lease *own = bb_memory_zeros(sizeof *own, error);
    char name[BB_LOCK_NAME_SIZE];
    if (!own)
        return NULL;
    *own = (struct lease){{&ops}, .leases = (struct leases *)locks};
    bb_lock_name(cell, name);
    snprintf(own->name, sizeof own->name, "%s-%s", own->leases->config->lease, name);
    return &own->lock;
}

static void destroy(struct bb_locks *locks)
{
    struct leases *leases = (struct leases *)locks;
    curl_easy_cleanup(leases->client);
    curl_slist_free_all(leases->headers);
    free(leases);
}

static bool find_server(struct leases *leases, struct bb_error *error)
{
    const char *host = getenv("KUBERNETES_SERVICE_HOST"), *port = getenv("KUBERNETES_SERVICE_PORT");
    if (!host || !*host || !port || !*port)
        return bb_invalid(error, "KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not set, as they are in a "
                                 "pod; on one host, use standby.locks");
    char *space = read_account(leases, "namespace", error);
    if (!space)
        return false;
    bool v6 = strchr(host, ':');
    snprintf(leases->url, sizeof leases->url,
             "https://%s%.253s%s:%.5s/apis/coordination.k8s.io/v1/namespaces/%.63s/leases", v6 ? "[" : "", host,
             v6 ? "]" : "", port, space);
    snprintf(leases->locks.place, sizeof leases->locks.place, "%s/%s-*", leases->url, leases->config->lease);
    free(space);
    return true;
}

static bool make_client(struct leases *leases, struct bb_error *error)
{
    char authority[PATH_MAX];
    CURL *client = leases->client = curl_easy_init();
    if (!client || !(leases->headers = curl_slist_append(NULL, "Content-Type: application/json")))
        return bb_fail(error, "cannot set up libcurl");
    account_path(leases, "ca.crt", authority);
    curl_easy_setopt(client, CURLOPT_CAINFO, authority);
    curl_easy_setopt(client, CURLOPT_CAPATH, NULL); /* only the cluster's own authority is trusted */
    curl_easy_setopt(client, CURLOPT_PROXY, "");
    curl_easy_setopt(client, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(client, CURLOPT_HTTPHEADER, leases->headers);
    curl_easy_setopt(client, CURLOPT_USERAGENT, "bbpoold");
    /* With this version a request that times out ends its connection, and the next may reach another server. */
    curl_easy_setopt(client, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    /* So that a renewal can be tried again before the right to send ends. */
    curl_easy_setopt(client, CURLOPT_TIMEOUT_MS, (long)leases->config->silence_ms / 4);
    curl_easy_setopt(client, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(client, CURLOPT_WRITEFUNCTION, take_answer);
    curl_easy_setopt(client, CURLOPT_WRITEDATA, leases);
    curl_easy_setopt(client, CURLOPT_ERRORBUFFER, leases->failure);
    return true;
}

struct bb_locks *bb_leases_create(const struct bb_standby_config *config, struct bb_error *error)
{
    struct leases *leases = bb_memory_zeros(sizeof *leases, error);
    if (!leases)
        return NULL;
    leases->locks.open = open_lease;
    leases->locks.destroy = destroy;
    leases->config = config;
    if (find_server(leases, error) && make_client(leases, error))
        return &leases->locks;
    bb_error_prefix(error, "standby.lease: ");
    destroy(&leases->locks);
    return NULL;
}

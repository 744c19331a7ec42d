#include "tests/support/site.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "base/host.h"
#include "tests/support/scene.h"

struct site site;

static struct {
    pthread_t thread;
    bool running;
    _Atomic bool stopping;
    int64_t pace_ns;
} traffic;

int site_set_up(void **state)
{
    (void)state;
    site = (struct site){"/tmp/bbpool-XXXXXX", .blocks = "blocks.jsonl"};
    return mkdtemp(site.folder) ? 0 : -1;
}

static int remove_file(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

/* Its first megabyte. */
static const char *read_log(void)
{
    static char text[1 << 20];
    FILE *file = fopen(site_path("daemon.log"), "re");
    text[file ? fread(text, 1, sizeof text - 1, file) : 0] = '\0';
    if (file)
        fclose(file);
    return text;
}

/* A daemon that is still running must end well: a sanitiser's finding shows in its status. */
int site_tear_down(void **state)
{
    (void)state;
    site_end_traffic();
    site_thaw();
    unlink(site_path("hang0"));
    int status = site.pid ? site_stop(SIGTERM) : 0;
    fputs(read_log(), stdout); /* which is shown if the test has failed */
    for (int i = 0; i < SITE_RADIOS; i++)
        air_destroy(site.radios[i]);
    return nftw(site.folder, remove_file, 4, FTW_DEPTH | FTW_PHYS) == 0 && status == 0 ? 0 : -1;
}

const char *site_path(const char *name)
{
    static _Thread_local char paths[2][96];
    static _Thread_local int next;
    snprintf(paths[next ^= 1], sizeof paths[0], "%s/%s", site.folder, name);
    return paths[next];
}

void site_configure(const char *format, ...)
{
    static char text[1 << 16];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    FILE *file = fopen(site_path("next.yaml"), "we");
    assert_non_null(file);
    fprintf(file, "control: {socket: control.sock}\noutput: {blocks: %s}\n", site.blocks);
    for (const char *c = text; *c; c++)
        fprintf(file, "%.*s", *c == '@' ? 32 : 1, *c == '@' ? air_address() : c);
    fclose(file);
    assert_int_equal(rename(site_path("next.yaml"), site_path("cells.yaml")), 0);
}

int site_connect(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", site_path("control.sock"));
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(fd, (const struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    close(fd);
    return -1;
}

bool site_has_died(void)
{
    char path[64], state[64];
    snprintf(path, sizeof path, "/proc/%d/status", (int)site.pid);
    return site.pid && !site.ending && bb_host_text(path, "State:", state, sizeof state) && state[0] == 'Z';
}

void site_start(void)
{
    char program[PATH_MAX], folder[PATH_MAX];
    assert_non_null(realpath(getenv("BBPOOL_BIN") ? getenv("BBPOOL_BIN") : "build/bin", folder));
    snprintf(program, sizeof program, "%.4000s/bbpoold", folder);
    site.pid = fork();
    if (site.pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(open(site_path("daemon.log"), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), STDERR_FILENO);
        setenv("BBPOOL_EMULATION_FAULTS", site.folder, 1);
        if (site.in_child)
            site.in_child();
        if (chdir(site.folder) == 0)
            execl(program, "bbpoold", "-c", "cells.yaml", NULL);
        _exit(127);
    }
    site.ending = false;
    WAIT_UNTIL(site_tell("status", NULL));
}

int site_stop(int signal)
{
    int status = 0;
    site.ending = true;
    kill(site.pid, signal);
    /* A thread that is frozen is this process's to reap, and the daemon ends only after that. */
    WAIT_UNTIL((site.frozen && waitpid(site.frozen, NULL, WNOHANG | __WALL) != 0 && (site.frozen = 0)) ||
               waitpid(site.pid, &status, WNOHANG) == site.pid);
    site.pid = 0;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static size_t receive(void *buffer, size_t size, void *fd)
{
    return (size_t)recv(*(const int *)fd, buffer, size, 0);
}

static json_t *answer_to(const char *command, const char *name)
{
    int fd = site_connect();
    if (fd < 0)
        return NULL;
    char line[512];
    json_t *request = json_pack("{ss ss*}", "command", command, strcmp(command, "policy") ? "name" : "policy", name);
    size_t length = json_dumpb(request, line, sizeof line - 1, 0);
    line[length++] = '\n';
    json_t *answer = send(fd, line, length, MSG_NOSIGNAL) > 0
                         ? json_load_callback(receive, &fd, JSON_DISABLE_EOF_CHECK, NULL)
                         : NULL;
    json_decref(request);
    close(fd);
    return answer;
}

json_t *site_ask(const char *command, const char *name)
{
    json_t *answer = answer_to(command, name), *result = json_incref(json_object_get(answer, "result"));
    if (!result)
        snprintf(site.refusal, sizeof site.refusal, "%s",
                 answer ? json_string_value(json_object_get(answer, "error")) : "no answer");
    json_decref(answer);
    return result;
}

bool site_tell(const char *command, const char *name)
{
    json_t *result = site_ask(command, name);
    bool done = result != NULL;
    json_decref(result);
    return done;
}

json_t *site_at(json_t *value, const char *path)
{
    char copy[128];
    snprintf(copy, sizeof copy, "%s", path);
    for (char *rest = copy, *step; (step = strsep(&rest, "."));) {
        json_t *found = json_is_array(value) && strspn(step, "0123456789")
                            ? json_array_get(value, strtoul(step, NULL, 10))
                            : json_object_get(value, step),
               *item;
        size_t index;
        json_array_foreach (value, index, item)
            if (json_object_get(item, "name") && strcmp(json_string_value(json_object_get(item, "name")), step) == 0)
                found = item;
        value = found;
    }
    return value;
}

const char *site_text(const char *command, const char *path)
{
    static char text[1024];
    json_t *result = site_ask(command, NULL), *value = site_at(result, path);
    snprintf(text, sizeof text, "%s", json_is_string(value) ? json_string_value(value) : "");
    json_decref(result);
    return text;
}

int64_t site_number(const char *command, const char *path)
{
    json_t *result = site_ask(command, NULL);
    int64_t number = (int64_t)json_number_value(site_at(result, path));
    json_decref(result);
    return number;
}

static int64_t count_slots(const char *name, bool lost_too)
{
    json_t *answer = answer_to("stats", NULL), *cell = site_at(site_at(answer, "result.cells"), name), *count;
    int64_t slots =
        json_integer_value(site_at(cell, "slots.on_time")) + json_integer_value(site_at(cell, "slots.late"));
    const char *reason;
    json_object_foreach (json_object_get(cell, "lost"), reason, count)
        slots += lost_too ? json_integer_value(count) : 0;
    json_decref(answer);
    return slots;
}

int64_t site_decoded(const char *cell)
{
    return count_slots(cell, false);
}

int64_t site_accounted(const char *cell)
{
    return count_slots(cell, true);
}

struct air *site_add_radio(const char *cell, struct bb_sender_options link)
{
    struct bb_error error;
    struct bb_config *config = bb_config_load(site_path("cells.yaml"), BB_CONFIG_LIVE, &error);
    int index = config ? bb_config_find_cell(config, cell, &error) : -1, place = 0;
    if (index < 0) {
        puts(error.message);
        abort();
    }
    while (site.radios[place])
        place++;
    site.radios[place] = air_create(&config->cells[index], link);
    bb_config_free(config);
    return site.radios[place];
}

void site_send(struct air *radio, int slots, int window)
{
    for (int i = 0; i < slots; i++) {
        WAIT_UNTIL(site_accounted(radio->config.name) >= radio->sent - window);
        air_send(radio, 1);
    }
}

void site_read_blocks(void)
{
    FILE *file = fopen(site_path(site.blocks), "r+e");
    assert_non_null(file);
    fseek(file, site.blocks_read, SEEK_SET);
    static char line[1 << 16];
    while (fgets(line, sizeof line, file) && strchr(line, '\n')) {
        json_t *block = json_loads(line, 0, NULL);
        if (!block)
            fail_msg("not JSON: %s", line);
        for (int i = 0; i < SITE_RADIOS; i++)
            if (site.radios[i] &&
                strcmp(site.radios[i]->config.name, json_string_value(json_object_get(block, "cell"))) == 0)
                air_check(site.radios[i], block);
        json_decref(block);
        site.blocks_read = ftell(file);
    }
    /* A long run must not fill the disk. */
    fallocate(fileno(file), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, site.blocks_read >> 24 << 24);
    fclose(file);
}

void site_expect(struct air *radio, int64_t lost)
{
    const char *name = radio->config.name;
    char given_up[96];
    snprintf(given_up, sizeof given_up, "cells.%s.slots.given_up", name);
    WAIT_UNTIL(site_accounted(name) >= radio->sent);
    assert_int_equal(site_accounted(name), radio->sent);
    assert_int_equal(site_decoded(name), radio->sent - lost);
    int64_t lines = SITE_USERS * (radio->sent - lost + site_number("stats", given_up));
    WAIT_UNTIL((site_read_blocks(), radio->lines >= lines));
    assert_int_equal(radio->lines, lines);
    assert_int_equal(radio->repeated, 0);
    assert_int_equal(radio->right, SITE_USERS * (radio->sent - lost));
}

bool site_logged(const char *text)
{
    return strstr(read_log(), text) != NULL;
}

pid_t site_thread(const char *name, int nth)
{
    char path[320], own[32];
    snprintf(path, sizeof path, "/proc/%d/task", (int)site.pid);
    DIR *tasks = opendir(path);
    pid_t found = 0;
    for (const struct dirent *task; tasks && !found && (task = readdir(tasks));) {
        snprintf(path, sizeof path, "/proc/%d/task/%s/comm", (int)site.pid, task->d_name);
        if (task->d_name[0] != '.' && bb_host_text(path, "", own, sizeof own) && strcmp(own, name) == 0 && nth-- == 0)
            found = (pid_t)strtol(task->d_name, NULL, 10);
    }
    if (tasks)
        closedir(tasks);
    return found;
}

void site_freeze(const char *name, int nth)
{
    WAIT_UNTIL(site_thread(name, nth));
    pid_t thread = site_thread(name, nth);
    if (ptrace(PTRACE_SEIZE, thread, NULL, NULL) != 0) {
        print_message("skipped: ptrace is not allowed here\n");
        skip();
    }
    site.frozen = thread;
    ptrace(PTRACE_INTERRUPT, thread, NULL, NULL);
    assert_int_equal(waitpid(thread, NULL, __WALL), thread);
}

void site_thaw(void)
{
    if (site.frozen && ptrace(PTRACE_DETACH, site.frozen, NULL, NULL) != 0)
        waitpid(site.frozen, NULL, __WALL); /* it has been killed */
    site.frozen = 0;
}

void site_fault(const char *name)
{
    assert_int_equal(close(open(site_path(name), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)), 0);
}

void need_emulation_of(int gpus)
{
    const char *module = getenv("BBPOOL_CUDA_MODULE");
    if (module && strstr(module, "emulated")) {
        need_gpus(gpus);
        return;
    }
    print_message("skipped: this needs the emulation of CUDA\n");
    skip();
}

static void *send_traffic(void *unused)
{
    enum { WINDOW = 2 };
    for (int64_t due_ns = bb_now_ns(); !traffic.stopping;) {
        for (int i = 0; i < SITE_RADIOS; i++) {
            struct air *radio = site.radios[i];
            /* In two parts, so that changes also fall in the middle of a slot. */
            if (radio &&
                (traffic.pace_ns || radio->symbol || site_accounted(radio->config.name) >= radio->sent - WINDOW))
                air_send_symbols(radio, BB_SYMBOLS / 2);
        }
        due_ns = bb_max64(due_ns + (traffic.pace_ns ? traffic.pace_ns / 2 : BB_MS), bb_now_ns());
        bb_sleep_until(due_ns);
    }
    for (int i = 0; i < SITE_RADIOS; i++)
        if (site.radios[i] && site.radios[i]->symbol)
            air_send_symbols(site.radios[i], BB_SYMBOLS / 2);
    return unused;
}

void site_begin_traffic(int64_t pace_ns)
{
    traffic.stopping = false;
    traffic.pace_ns = pace_ns;
    traffic.running = pthread_create(&traffic.thread, NULL, send_traffic, NULL) == 0;
    site_let_slots_pass();
}

void site_end_traffic(void)
{
    traffic.stopping = true;
    if (traffic.running)
        pthread_join(traffic.thread, NULL);
    traffic.running = false;
}

void site_let_slots_pass(void)
{
    int64_t sent = site.radios[0]->sent;
    WAIT_UNTIL(site.radios[0]->sent >= sent + 5);
}

#include "base/unix_socket.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static struct sockaddr_un address_of(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    return address;
}

int bb_unix_connect(const char *path)
{
    struct sockaddr_un address = address_of(path);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || connect(fd, (const struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

bool bb_unix_clear(const char *path, const char *key, const char *owner, struct bb_error *error)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return true;
    if (!S_ISSOCK(status.st_mode))
        return bb_invalid(error, "%s: %s exists and is not a socket", key, path);
    int probe = bb_unix_connect(path);
    if (probe < 0 && errno == ECONNREFUSED) {
        unlink(path); /* if this fails, so does bind, with the reason */
        return true;
    }
    if (probe < 0 && errno == EMFILE)
        return true; /* listening then fails, with the reason */
    if (probe >= 0)
        close(probe);
    return bb_fail(error, "%s: %s is in use; is another %s running?", key, path, owner);
}

static bool make_folder(const char *path, const char *key, struct bb_error *error)
{
    struct sockaddr_un folder = address_of(path);
    char *slash = strrchr(folder.sun_path, '/');
    if (!slash || slash == folder.sun_path)
        return true;
    *slash = '\0';
    return mkdir(folder.sun_path, 0750) == 0 || errno == EEXIST ||
           bb_invalid(error, "%s: cannot make the folder %s: %s; choose another path", key, folder.sun_path,
                      strerror(errno));
}

int bb_unix_listen(const char *path, const char *key, const char *owner, struct bb_error *error)
{
    if (!bb_unix_clear(path, key, owner, error) || !make_folder(path, key, error))
        return -1;
    struct sockaddr_un address = address_of(path);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool bound = fd >= 0 && bind(fd, (const struct sockaddr *)&address, sizeof address) == 0;
    /* Nobody can connect before listen, so the mode is right before it matters. */
    if (bound && chmod(path, 0660) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    bb_error_set(error, BB_INVALID, "%s: cannot listen on %s: %s; %s", key, path, strerror(errno),
                 errno == EMFILE ? "raise the hard limit on open files" : "choose another path");
    if (bound)
        unlink(path);
    if (fd >= 0)
        close(fd);
    return -1;
}

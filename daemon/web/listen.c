#include "daemon/web/listen.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>

#include "lib/util/log.h"
#include "lib/util/text.h"

#define DEFAULT_ADDRESS ":19315"
/* Otherwise the kernel holds megabytes, at our expense, for each client that does not read. */
#define MAX_UNSENT_BYTES (128 * 1024)

static struct names addresses;
static bool use_systemd_socket;
const char *web_config_path;

/* Empty means none, as in Go's exporters, so that a unit can pass a variable that may not be set. */
static const char *parse_optional_path(const char *text, void *target)
{
    *(const char **)target = *text ? text : NULL;
    return NULL;
}

const struct flag listen_flags[] = {
    {"web.listen-address", "ADDRESS", NULL, flag_list, &addresses,
     "Where to listen, as HOST:PORT, [IPV6]:PORT or :PORT; repeatable (default: " DEFAULT_ADDRESS ")"},
    {"web.systemd-socket", NULL, NULL, flag_switch, &use_systemd_socket, "Listen on the sockets that systemd passes"},
    {"web.config.file", "FILE", NULL, parse_optional_path, &web_config_path,
     "TLS and passwords, in the format of Prometheus's exporter-toolkit"},
    {0},
};

static int add_listener(struct listeners *listeners, int fd)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof(address);
    char host[NI_MAXHOST], port[NI_MAXSERV];

    if (listeners->count == MAX_LISTENERS) {
        close(fd);
        return -E2BIG;
    }
    listeners->fds[listeners->count++] = fd;
    /* Connections inherit it. It fails, harmlessly, on a local socket from systemd. */
    setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){MAX_UNSENT_BYTES}, sizeof(int));
    if (getsockname(fd, (struct sockaddr *)&address, &size) == 0 &&
        getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port, sizeof(port),
                    NI_NUMERICHOST | NI_NUMERICSERV) == 0) {
        bool bracketed = address.ss_family == AF_INET6;

        log_info("listening on %s%s%s:%s", bracketed ? "[" : "", host, bracketed ? "]" : "", port);
    }
    return 0;
}

static int bind_to(const struct addrinfo *address, bool with_ipv4)
{
    const int on = 1, only_ipv6 = !with_ipv4;
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0)
        return -errno;
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) < 0 ||
        (address->ai_family == AF_INET6 && setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &only_ipv6, sizeof(on)) < 0) ||
        bind(fd, address->ai_addr, address->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0) {
        int error = -errno;

        close(fd);
        return error;
    }
    return fd;
}

/* Returns a socket or a negative errno; `ret_reason` is set where the name is at fault. */
static int bind_host(const char *host, const char *port, int family, bool with_ipv4, const char **ret_reason)
{
    const struct addrinfo hints = {.ai_family = family, .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found;
    int r = getaddrinfo(host, port, &hints, &found);

    *ret_reason = r != 0 ? gai_strerror(r) : NULL;
    if (r != 0)
        return -EADDRNOTAVAIL;
    r = bind_to(found, with_ipv4);
    freeaddrinfo(found);
    return r;
}

/* Splits in place. */
static bool split_address(char *address, char **ret_host, char **ret_port)
{
    char *colon = strrchr(address, ':');
    uint64_t port;

    if (!colon || text_to_u64(colon + 1, &port) < 0 || port > UINT16_MAX)
        return false;
    *colon = '\0';
    *ret_port = colon + 1;
    *ret_host = address;
    if (*address != '[' || !ends_with(address, "]"))
        return !strpbrk(address, ":[]");
    colon[-1] = '\0';
    ++*ret_host;
    return true;
}

static int listen_on(struct listeners *listeners, const char *address)
{
    AUTO_FREE char *copy = strdup(address);
    const char *reason;
    char *host, *port;

    if (!copy || !split_address(copy, &host, &port))
        return log_failure(-EINVAL, "--web.listen-address: expected HOST:PORT, [IPV6]:PORT or :PORT, not '%s'",
                           address);

    /* As in Go's exporters, no host means both protocols, and a name means its IPv4 address if it has one. */
    int fd = *host ? bind_host(host, port, AF_INET, false, &reason) : bind_host("::", port, AF_INET6, true, &reason);
    if (*host && reason)
        fd = bind_host(host, port, AF_INET6, false, &reason);
    else if (!*host && fd == -EAFNOSUPPORT)
        fd = bind_host("0.0.0.0", port, AF_INET, false, &reason);
    if (fd < 0)
        return log_failure(fd, "cannot listen on %s: %s", address, reason ? reason : error_text(fd));
    return add_listener(listeners, fd) < 0 ? log_failure(-E2BIG, "more than %d listen addresses", MAX_LISTENERS) : 0;
}

static int take_systemd_sockets(struct listeners *listeners)
{
    int count = sd_listen_fds(true);

    if (count <= 0)
        return log_failure(-ENOENT, "--web.systemd-socket: systemd passed no socket");
    for (int fd = SD_LISTEN_FDS_START; fd < SD_LISTEN_FDS_START + count; fd++) {
        if (sd_is_socket(fd, AF_UNSPEC, SOCK_STREAM, 1) <= 0 || fcntl(fd, F_SETFL, O_NONBLOCK) < 0)
            return log_failure(-ENOTSOCK, "--web.systemd-socket: descriptor %d is not a listening socket", fd);
        if (add_listener(listeners, fd) < 0)
            return log_failure(-E2BIG, "--web.systemd-socket: more than %d sockets", MAX_LISTENERS);
    }
    return 0;
}

int listeners_open(struct listeners *listeners)
{
    int r = 0;

    /* To ignore the address could open the port to networks that it was meant to keep out. */
    if (use_systemd_socket && addresses.count > 0)
        return log_failure(-EINVAL, "--web.listen-address has no effect with --web.systemd-socket; set ListenStream= "
                                    "with 'systemctl edit hca_exporter.socket' instead");
    if (use_systemd_socket)
        return take_systemd_sockets(listeners);
    if (addresses.count == 0)
        return listen_on(listeners, DEFAULT_ADDRESS);
    FOREACH_N (address, addresses.items, addresses.count)
        if (r == 0)
            r = listen_on(listeners, *address);
    return r;
}

void listeners_close(struct listeners *listeners)
{
    while (listeners->count > 0)
        close(listeners->fds[--listeners->count]);
}

/*
 * hca_exporter_umad makes a fixed list of readings for the exporter, so that the process that faces the network needs
 * no privilege: with umad it could reconfigure the whole fabric. See docs/umad.md.
 */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <poll.h>
#include <pthread.h>
#include <pwd.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>

#include "lib/util/text.h"
#include "umad/serve.h"

#define EXIT_USAGE 2
#define LONGEST_IDLE_SECONDS 86400
/* Each has a thread, so that a hung adapter holds up only its own. */
#define MOST_CONNECTIONS 256
#define STACK_SIZE ((size_t)256 * 1024)

static const char usage[] =
    "Usage: hca_exporter_umad [FLAGS]\n"
    "Makes the readings for which hca_exporter lacks the privilege: InfiniBand management queries, the drivers'\n"
    "lines in the kernel log, Ethernet modules and VPD. systemd starts it and passes its socket.\n"
    "\n"
    "  --user=NAME             The only user to serve, by name or number (default: hca_exporter)\n"
    "  --idle-seconds=NUMBER   Exit after this long without a client (default: 600)\n"
    "  --help, --version\n";

struct settings {
    uid_t user;
    int idle_milliseconds;
};

static atomic_uint connections;

static uid_t find_user(const char *name)
{
    uint64_t number;

    if (text_to_u64(name, &number) == 0 && number < (uid_t)-1)
        return (uid_t)number;

    const struct passwd *entry = getpwnam(name);
    if (!entry)
        errx(EXIT_USAGE, "--user: there is no user '%s'", name);
    return entry->pw_uid;
}

static struct settings parse_settings(int argc, char **argv)
{
    static const struct option options[] = {
        {"user", required_argument, NULL, 'u'},
        {"idle-seconds", required_argument, NULL, 'i'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
        {0},
    };
    const char *user = "hca_exporter";
    uint64_t idle = 600;

    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        switch (option) {
        case 'u':
            user = optarg;
            break;
        case 'i':
            if (text_to_u64(optarg, &idle) < 0 || idle == 0 || idle > LONGEST_IDLE_SECONDS)
                errx(EXIT_USAGE, "--idle-seconds: expected 1 to %d, not '%s'", LONGEST_IDLE_SECONDS, optarg);
            break;
        case 'h':
        case 'v':
            fputs(option == 'h' ? usage : "hca_exporter_umad " VERSION "\n", stdout);
            exit(EXIT_SUCCESS);
        default:
            errx(EXIT_USAGE, "see --help");
        }
    }
    if (optind < argc)
        errx(EXIT_USAGE, "unexpected argument '%s'; see --help", argv[optind]);
    return (struct settings){find_user(user), (int)idle * 1000};
}

static bool is_from(int connection, uid_t user)
{
    static bool has_complained;
    struct ucred peer;
    socklen_t size = sizeof(peer);

    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return false;
    if (peer.uid != user && !has_complained) {
        warnx("refusing user %u, and any other but %u", peer.uid, user);
        has_complained = true;
    }
    return peer.uid == user;
}

static void *run_connection(void *argument)
{
    int connection = (int)(intptr_t)argument;

    serve(connection);
    close(connection);
    connections--;
    return NULL;
}

static void accept_client(int listener, uid_t user, const pthread_attr_t *attributes)
{
    int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    pthread_t thread;

    if (connection < 0 && errno != EAGAIN && errno != EINTR && errno != ECONNABORTED)
        err(EXIT_FAILURE, "cannot accept a connection");
    if (connection < 0)
        return;
    if (++connections > MOST_CONNECTIONS || !is_from(connection, user) ||
        pthread_create(&thread, attributes, run_connection, (void *)(intptr_t)connection) != 0) {
        close(connection);
        connections--;
    }
}

int main(int argc, char **argv)
{
    serve_init();

    struct settings settings = parse_settings(argc, argv);
    pthread_attr_t attributes;

    if (sd_listen_fds(true) != 1 || sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_SEQPACKET, true, NULL, 0) <= 0)
        errx(EXIT_USAGE, "expected one socket from systemd, made by ListenSequentialPacket= with Accept=no");
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);

    /* A client that connects as we leave waits in the socket, for which systemd starts us again. */
    for (;;) {
        int ready = poll(&(struct pollfd){SD_LISTEN_FDS_START, POLLIN}, 1, settings.idle_milliseconds);

        if (ready > 0)
            accept_client(SD_LISTEN_FDS_START, settings.user, &attributes);
        else if (ready == 0 && connections == 0)
            return EXIT_SUCCESS;
    }
}

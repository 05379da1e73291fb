/* The sockets that the daemon listens on. */
#pragma once

#include "lib/util/flag.h"

#define MAX_LISTENERS 16

struct listeners {
    int fds[MAX_LISTENERS];
    size_t count;
};

extern const struct flag listen_flags[];
extern const char *web_config_path; /* NULL without --web.config.file */

/* Binds what the flags ask for, or takes systemd's sockets. Logs its own errors. */
int listeners_open(struct listeners *listeners);
void listeners_close(struct listeners *listeners);

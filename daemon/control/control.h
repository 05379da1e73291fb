/*
 * The Unix socket through which commands reach the daemon, whatever its web settings are. A request is one line: a
 * name, and perhaps a space and a JSON object. The answer is a JSON object, after which the daemon hangs up.
 */
#pragma once

#include <sys/un.h>
#include <systemd/sd-event.h>

#include "lib/util/clock.h"
#include "lib/util/json.h"

#define CONTROL_SOCKET "control.sock"
#define LONGEST_REQUEST 4096

struct control;

/* A request that awaits its answer. It may be kept, and answering one whose client has gone does nothing. */
struct call {
    struct control *control;
    uint64_t serial;
};

/* Tables end with an empty row. */
struct request_kind {
    const char *name;
    /* `arguments` may be NULL. It must answer the call, now or later. */
    void (*serve)(struct call call, const char *name, json_object *arguments, void *data);
    bool is_privileged; /* for root and the daemon's own user */
};

/* `path` may be NULL, for no socket; one that starts with @ is abstract. NULL without memory. */
struct control *control_new(sd_event *event, const char *path, const struct request_kind *kinds, void *data);
void control_free(struct control *control);

/* Opens the socket, or takes it up again after a shortage. Call it regularly. -EADDRINUSE while another has it. */
int control_listen(struct control *control);

/* Empty text hangs up without an answer. */
void call_answer(struct call call, const struct buffer *json);
/* {"errno": N, "report": TEXT}; `report` may be NULL. */
void call_answer_result(struct call call, int result, const char *report);

/* For the client too. */
int control_address(struct sockaddr_un *address, const char *path);
/* Returns a descriptor that does not block. */
int control_connect(const struct sockaddr_un *address);
/* Appends what has arrived. Returns how much, which is 0 at the end. */
ssize_t control_receive(int fd, struct buffer *buffer, size_t most);

/*
 * Checks passwords against bcrypt hashes, off the event loop. Right ones are remembered, wrong ones get a bounded share
 * of a processor, and the addresses that ask take turns.
 */
#pragma once

#include <systemd/sd-event.h>

#include "daemon/web/headers.h"

#define MAX_USERS 1024
#define MIN_BCRYPT_COST 4
#define MAX_BCRYPT_COST 18

struct digest {
    uint8_t bytes[32];
};

/* In constant time. */
bool digests_equal(const struct digest *a, const struct digest *b);

struct user {
    const char *name, *hash;
    struct digest accepted; /* of the login that was last found right */
};

struct users {
    struct user *list;
    size_t count;
};

bool is_bcrypt_hash(const char *text);

/* Carries over what was accepted, so that a new configuration sends no scraper back into the queue. */
void users_inherit(struct users *users, const struct users *old);

enum password_verdict { PASSWORD_PENDING, PASSWORD_RIGHT, PASSWORD_WRONG, PASSWORD_QUEUE_FULL };

/* Called on the event loop when a check that was pending has its verdict. */
typedef void password_handler(const struct digest *ticket, enum password_verdict verdict, void *data);

struct passwords;

int passwords_new(sd_event *event, password_handler *settle, void *data, struct passwords **ret);
void passwords_free(struct passwords *passwords);

/* They must last until the next call. Nothing may be checked while there are none. */
void passwords_set_users(struct passwords *passwords, struct users *users);

/* `origin` is the client's. Equal logins share a ticket, and one hash. */
enum password_verdict passwords_check(struct passwords *passwords, const struct login *login, unsigned origin,
                                      struct digest *ret_ticket);

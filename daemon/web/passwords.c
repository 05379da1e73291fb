#include "daemon/web/passwords.h"

#include <crypt.h>
#include <errno.h>
#include <gnutls/crypto.h>
#include <stdio.h>

#include "daemon/poll/background.h"
#include "daemon/poll/timer.h"
#include "daemon/web/clients.h"
#include "lib/util/log.h"
#include "lib/util/text.h"

#define MAX_WAITING 16
#define REMEMBERED_WRONG 64
/* Wrong passwords get one part in this many of a processor, and may save up for so long. */
#define WRONG_SHARE 20
#define LONGEST_SAVING (10 * SECOND)

/* "$2y$10$", 22 characters of salt and 31 of checksum. */
enum { COST_AT = 4, SALT_AT = 7, CHECKSUM_AT = 29, HASH_LENGTH = 60 };

struct attempt {
    struct digest ticket;
    struct login login;
    char hash[HASH_LENGTH + 1];
    unsigned origin;
};

struct passwords {
    password_handler *settle;
    void *settle_data;
    struct users *users;
    struct digest key; /* random, so that a ticket is no quick way to test guesses */
    struct digest wrong[REMEMBERED_WRONG];
    size_t wrong_count;
    struct attempt waiting[MAX_WAITING + 1]; /* the oldest first; one more while we choose which to refuse */
    size_t waiting_count;
    usec_t last_turn[ORIGINS];
    usec_t rested_at;
    sd_event_source *rest;

    struct background background;
    /* The background work's, while it is under way. */
    struct attempt current;
    bool matched;
    usec_t spent;
};

bool digests_equal(const struct digest *a, const struct digest *b)
{
    return gnutls_memcmp(a, b, sizeof(*a)) == 0;
}

bool is_bcrypt_hash(const char *text)
{
    static const char alphabet[] = "./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

    if (strlen(text) != HASH_LENGTH || !starts_with(text, "$2") || !strchr("aby", text[2]) || text[3] != '$' ||
        strspn(text + COST_AT, "0123456789") != 2 || text[SALT_AT - 1] != '$')
        return false;

    long cost = strtol(text + COST_AT, NULL, 10);
    return cost >= MIN_BCRYPT_COST && cost <= MAX_BCRYPT_COST &&
           strspn(text + SALT_AT, alphabet) == HASH_LENGTH - SALT_AT;
}

/* Looks at them all, wherever the name is. */
static struct user *find_user(const struct users *users, const char *name)
{
    struct user *found = NULL;

    FOREACH_N (user, users->list, users->count)
        if (equal(user->name, name))
            found = user;
    return found;
}

void users_inherit(struct users *users, const struct users *old)
{
    /* A ticket covers the hash, so one from before a change of password matches nothing. */
    FOREACH_N (user, users->list, users->count) {
        const struct user *before = find_user(old, user->name);

        if (before)
            user->accepted = before->accepted;
    }
}

static int sign(const struct passwords *passwords, const void *data, size_t size, struct digest *ret)
{
    return gnutls_hmac_fast(GNUTLS_MAC_SHA256, &passwords->key, sizeof(passwords->key), data, size, ret);
}

/* An unknown name always borrows the same user's hash, and so takes as long as a name that exists. */
static int describe(const struct passwords *passwords, const struct user *user, struct attempt *attempt)
{
    const struct users *users = passwords->users;
    const struct login *login = &attempt->login;
    char text[sizeof(attempt->hash) + sizeof(*login) + 2];
    struct digest of_name;

    if (sign(passwords, login->name, strlen(login->name), &of_name) < 0)
        return -ENOMEM;
    const struct user *decoy = &users->list[(size_t)(of_name.bytes[0] << 8 | of_name.bytes[1]) % users->count];
    text_copy(attempt->hash, sizeof(attempt->hash), (user ? user : decoy)->hash);

    int size = snprintf(text, sizeof(text), "%d%s%s:%s", !!user, attempt->hash, login->name, login->password);
    int r = sign(passwords, text, (size_t)size, &attempt->ticket);
    explicit_bzero(text, sizeof(text));
    return r < 0 ? -ENOMEM : 0;
}

static void hash_current(void *data)
{
    struct passwords *passwords = data;
    const struct attempt *attempt = &passwords->current;
    struct crypt_data scratch = {0};
    usec_t started = clock_read(CLOCK_THREAD_CPUTIME_ID);
    const char *hash = crypt_rn(attempt->login.password, attempt->hash, &scratch, sizeof(scratch));

    if (!hash)
        log_once(LOG_ERR, "cannot compute a bcrypt hash: %s", error_text(-errno));
    passwords->matched =
        hash && gnutls_memcmp(hash + CHECKSUM_AT, attempt->hash + CHECKSUM_AT, HASH_LENGTH - CHECKSUM_AT) == 0;
    passwords->spent = clock_read(CLOCK_THREAD_CPUTIME_ID) - started;
    explicit_bzero(&scratch, sizeof(scratch));
}

/* The next in turn is the oldest from the origin that has gone longest without one; the last is its opposite. */
static struct attempt *find_in_turn(struct passwords *passwords, bool last)
{
    struct attempt *found = passwords->waiting;

    FOREACH_N (attempt, passwords->waiting, passwords->waiting_count)
        if ((passwords->last_turn[attempt->origin] >= passwords->last_turn[found->origin]) == last)
            found = attempt;
    return found;
}

static void remove_waiting(struct passwords *passwords, struct attempt *attempt)
{
    struct attempt *last = &passwords->waiting[--passwords->waiting_count];

    memmove(attempt, attempt + 1, (size_t)(last - attempt) * sizeof(*attempt));
    explicit_bzero(last, sizeof(*last));
}

static void start_next(struct passwords *passwords)
{
    usec_t now = monotonic_now();

    if (passwords->background.under_way || passwords->waiting_count == 0)
        return;
    if (now < passwords->rested_at) {
        timer_arm(passwords->rest, passwords->rested_at);
        return;
    }

    struct attempt *next = find_in_turn(passwords, false);
    passwords->current = *next;
    passwords->last_turn[next->origin] = now;
    remove_waiting(passwords, next);
    background_start(&passwords->background);
}

static int on_rested(UNUSED sd_event_source *timer, UNUSED uint64_t due, void *passwords)
{
    start_next(passwords);
    return 0;
}

static void on_hashed(void *data)
{
    struct passwords *passwords = data;
    const struct attempt *attempt = &passwords->current;
    const struct digest ticket = attempt->ticket;
    /* Looked up now, since the users may have changed meanwhile. */
    struct user *user = find_user(passwords->users, attempt->login.name);
    bool right = passwords->matched && user && equal(user->hash, attempt->hash);

    if (right) {
        user->accepted = ticket;
        passwords->last_turn[attempt->origin] = 0;
    } else {
        usec_t now = monotonic_now(), saved_since = now - MIN(now, LONGEST_SAVING);

        passwords->wrong[passwords->wrong_count++ % REMEMBERED_WRONG] = ticket;
        passwords->rested_at = MAX(passwords->rested_at, saved_since) + passwords->spent * WRONG_SHARE;
    }
    explicit_bzero(&passwords->current, sizeof(passwords->current));
    start_next(passwords);
    passwords->settle(&ticket, right ? PASSWORD_RIGHT : PASSWORD_WRONG, passwords->settle_data);
}

static enum password_verdict enqueue(struct passwords *passwords, const struct attempt *attempt)
{
    bool present = passwords->background.under_way && digests_equal(&passwords->current.ticket, &attempt->ticket);

    FOREACH_N (other, passwords->waiting, passwords->waiting_count)
        present |= digests_equal(&other->ticket, &attempt->ticket);
    if (!present)
        passwords->waiting[passwords->waiting_count++] = *attempt;
    start_next(passwords);
    if (passwords->waiting_count <= MAX_WAITING)
        return PASSWORD_PENDING;

    struct attempt *last = find_in_turn(passwords, true);
    const struct digest refused = last->ticket;
    remove_waiting(passwords, last);
    if (digests_equal(&refused, &attempt->ticket))
        return PASSWORD_QUEUE_FULL;
    passwords->settle(&refused, PASSWORD_QUEUE_FULL, passwords->settle_data);
    return PASSWORD_PENDING;
}

static enum password_verdict check(struct passwords *passwords, struct attempt *attempt)
{
    const struct user *user = find_user(passwords->users, attempt->login.name);

    if (describe(passwords, user, attempt) < 0)
        return PASSWORD_QUEUE_FULL;
    if (digests_equal(&(user ? user : passwords->users->list)->accepted, &attempt->ticket) && user)
        return PASSWORD_RIGHT;
    FOREACH_N (wrong, passwords->wrong, MIN(passwords->wrong_count, REMEMBERED_WRONG))
        if (digests_equal(wrong, &attempt->ticket))
            return PASSWORD_WRONG;
    return enqueue(passwords, attempt);
}

enum password_verdict passwords_check(struct passwords *passwords, const struct login *login, unsigned origin,
                                      struct digest *ret_ticket)
{
    struct attempt attempt = {.login = *login, .origin = origin};
    enum password_verdict verdict = check(passwords, &attempt);

    *ret_ticket = attempt.ticket;
    explicit_bzero(&attempt, sizeof(attempt));
    return verdict;
}

void passwords_set_users(struct passwords *passwords, struct users *users)
{
    passwords->users = users;
    passwords->wrong_count = 0;
}

int passwords_new(sd_event *event, password_handler *settle, void *data, struct passwords **ret)
{
    struct passwords *passwords = calloc(1, sizeof(*passwords));

    if (!passwords)
        return -ENOMEM;
    passwords->settle = settle;
    passwords->settle_data = data;
    passwords->background = (struct background){.run = hash_current, .finish = on_hashed, .data = passwords};

    int r = gnutls_rnd(GNUTLS_RND_KEY, &passwords->key, sizeof(passwords->key)) < 0 ? -EIO : 0;
    if (r < 0 || (r = timer_new(event, &passwords->rest, on_rested, passwords)) < 0 ||
        (r = background_attach(&passwords->background, event)) < 0) {
        passwords_free(passwords);
        return r;
    }
    *ret = passwords;
    return 0;
}

void passwords_free(struct passwords *passwords)
{
    if (!passwords)
        return;
    sd_event_source_unref(passwords->rest);
    if (background_done(&passwords->background))
        free(passwords);
}

/* What a check is. checks/meson.build lists them, and docs/architecture.md shows a whole one. */
#pragma once

#include "collectors/collector.h"
#include "daemon/config/yaml.h"
#include "daemon/health/saved.h"
#include "daemon/health/status.h"

#define MOST_CHECKS 64
#define MOST_EVIDENCE 10
#define MOST_KEYS 15

struct subject;

/* What a fault must outlast before it is a finding. */
enum wait {
    WAIT_HOLD,
    WAIT_NONE,   /* it is an event, which has passed by the time it is known */
    WAIT_GRACE,  /* the hold time, and a grace period if the subject is in one */
    WAIT_RELOAD, /* the hold time and a grace period, since it looks like the start of a driver reload */
};

/* When it is made on a port. At other times its findings stand, unless the port is out of use. */
enum occasion { ANY_STATE, WITH_LINK, WHILE_ACTIVE, EVEN_IF_MISSING };

/* A key under thresholds.CHECK in the configuration. Tables end with an empty row. */
struct check_key {
    const char *name;
    size_t offset; /* in the check's settings */
    text_parser *parse;
    const char *preset; /* the default, parsed like any other value; NULL leaves zero */
    const char *help;
};

/* A pure function from the subject's facts, and its own state, to one of the answers in subject.h. */
typedef void judge(const struct subject *s);

struct check {
    const char *name;
    const char *finds, *advice; /* for the manual */
    enum status severity;       /* of fault() */
    const char *severities;     /* for the manual, where that is not the whole story */
    enum wait wait;

    /* Its scope. Any may be NULL. */
    judge *judge_node, *judge_device, *judge_port;
    judge *judge_absent_device;
    enum occasion occasion;
    bool needs_watching; /* a single poll cannot pass it */

    /*
     * What it goes by. A fault is raised only on readings of these that are new enough, so slow ones are read
     * again, and their loss makes the verdict unknown. Without the first one's collector, the check is not made.
     */
    const family_pointer *evidence[MOST_EVIDENCE];
    /* Whatever else it reads, so that a single poll collects it. */
    const family_pointer *also_reads[MOST_EVIDENCE];

    size_t settings_size;
    const struct check_key *keys;
    const char *(*validate)(const void *settings); /* returns NULL, or what is wrong */

    /* Kept for each subject, zeroed at first. What `saved` lists outlives the daemon. */
    size_t state_size;
    const struct saved *saved;
    /* For a check that counts events: forgets them for `clear`, and adds a phrase such as "3 flaps" for each kind. */
    void (*forget)(void *state, struct names *forgotten);
};

extern const struct check *const checks[];
extern const size_t check_count;

/* A set of checks, by their places in that table. */
typedef uint64_t check_set;
#define CHECK_BIT(index) (UINT64_C(1) << (index))
#define ALL_CHECKS UINT64_MAX

/* Its place, in any letter case; or -ENOENT. */
int check_index(const char *name);
size_t check_place(const struct check *check);

/* "device_present, device_responsive, …", valid for good. */
const char *check_names(void);

/* The collectors that any check reads. */
collector_set collectors_of_checks(void);

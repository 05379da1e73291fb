/* What is remembered about the node, its adapters and their ports. */
#pragma once

#include "daemon/health/check.h"
#include "daemon/health/facts.h"

#define MAX_SILENCES 1024

/* How one check has fared on one subject. Only the debouncer changes it. */
struct streak {
    /* The finding that stands, if `severity` is not healthy. Saved. */
    enum status severity;
    char *message;
    instant since;
    bool latched;
    bool provisional; /* `clear` has been run: only a fault that is seen again keeps it */

    /* A fault that is being waited out. */
    enum status pending;
    char *pending_message;
    instant pending_since, read_at; /* the second is of the readings that last showed it */
    usec_t seen_for;
    bool seen_last_time;

    double evidence_seen; /* saved: a bit for each family of the check's evidence that has had samples */
};

/* What one check keeps for one subject. */
struct check_memory {
    struct streak streak;
    void *state;
};

struct check_record {
    struct check_memory real;
    /* Under a silence, a copy in which events still count, so that they are shown. It ends with the silence. */
    struct check_memory *silenced;
    instant excused_until; /* saved: events before this do not count */
};

/* After a boot or a driver load. Saved. */
struct grace {
    instant began, renewed;
};

struct port_record {
    int number;
    struct check_record *checks; /* NULL until the first is made */

    /* Saved. */
    bool was_active;
    bool active_in_grace; /* which counts, or not, when that ends */
    bool retired;
    char peer[160];                       /* "NAME port NUMBER", as last seen, since a dead link has none */
    char peer_guid[24], cable_serial[68]; /* likewise */
    struct trail drops;
    instant unsteady_at; /* when its link was last seen down, dropping or just back */
    bool was_down;       /* when its state was last read */
    bool is_lent;        /* a pod has had its interface, which has not been active here since */
    double fastest_rate; /* of this card */

    bool seen_up; /* likewise, by this daemon */
    /* In the present evaluation: how often the link has dropped since the look at `drops_after`. */
    double new_drops;
    instant drops_after;
};

struct device_record {
    char *name, *pci_address, *node_guid; /* saved; the last two may be NULL */
    struct check_record *checks;
    struct buffer ports;

    /* Saved. */
    bool remembered; /* it has been there outside a grace period, so its absence is a fault */
    bool retired;
    bool is_frontend, is_management; /* its role when it was last seen */
    bool is_lent;                    /* a pod has it, or it has only just come back from one */
    bool is_dead_function;           /* its PCI function should have a device, and has none */
    struct grace grace;
    double serial; /* of the kernel's object, which a rename keeps and a driver reload does not; 0 if unknown */

    struct device_facts *facts; /* NULL while it is absent */
    const void *instance;
    instant last_seen_at;
    instant gone_at;   /* when it was last missed, or found replaced */
    bool is_new;       /* since it was last judged: it was created anew, or this is another boot */
    bool has_appeared; /* in the present evaluation: it was not there in the last, or was created anew */
    bool has_returned; /* likewise, and this daemon saw it go */
    bool is_away;      /* it is absent by design: in a pod, or taken by the host of a virtual machine */
    const char *label; /* what findings call it: its name, unless another device has that now; NULL if not judged */
    bool is_expected;  /* a rule of the configuration asks for it, or it stands for a pattern that nothing matches */
};

/* One that the `silence` command made. All of it is saved. */
struct stored_silence {
    char device[256]; /* a pattern; empty for all */
    double port;      /* 0 for all */
    char check[64];   /* empty for all */
    char reason[256];
    instant until;
};

enum urgency { SAVE_NOTHING, SAVE_SOON, SAVE_NOW };

/* Zeroed, it is empty. */
struct history {
    struct buffer records; /* pointers: first the devices that are there, in their order, then the absent */
    struct check_record *checks;
    struct buffer silences;

    /* Saved. */
    char boot_id[BOOT_ID_SIZE]; /* of the boot in which it was saved */
    struct grace grace;
    bool was_refused; /* an earlier file was, so ports that are down may have been in use */

    enum urgency unsaved;
};

#define RECORDS(history) BUFFER_ITEMS(&(history)->records, struct device_record *)
#define RECORD_COUNT(history) BUFFER_COUNT(&(history)->records, struct device_record *)
#define PORTS(record) BUFFER_ITEMS(&(record)->ports, struct port_record)
#define PORT_COUNT(record) BUFFER_COUNT(&(record)->ports, struct port_record)
#define SILENCES(history) BUFFER_ITEMS(&(history)->silences, struct stored_silence)
#define SILENCE_COUNT(history) BUFFER_COUNT(&(history)->silences, struct stored_silence)

void history_done(struct history *history);

static inline void history_changed(struct history *history, enum urgency urgency)
{
    history->unsaved = MAX(history->unsaved, urgency);
}

/* Sets a flag that is saved. */
static inline void history_set(struct history *history, bool *flag, bool value)
{
    history_changed(history, *flag != value ? SAVE_NOW : SAVE_NOTHING);
    *flag = value;
}

/* These return NULL without memory. Adding a port moves its device's others. */
struct device_record *history_add(struct history *history, const char *name, const char *pci_address,
                                  const char *node_guid);
struct port_record *record_port(struct device_record *record, int number);
/* One check's record, with its state, among a subject's. */
struct check_record *check_record(struct check_record **records, size_t check);

/* A record that belongs to no history yet. */
struct device_record *record_new(const char *name, const char *pci_address, const char *node_guid);
void record_free(struct device_record *record);
/* Keeps the old text where the new is unknown. Returns whether anything changed. */
bool record_identify(struct device_record *record, const char *name, const char *pci_address, const char *node_guid);

/* NULL if it has none of that number. */
struct port_record *record_find_port(const struct device_record *record, int number);

/* Whether a finding stands on it or on one of its ports. */
bool record_has_findings(const struct device_record *record);

/* For a device that was created anew: its counters start anywhere, and it may offer other readings. */
void record_start_afresh(struct device_record *record);
void check_records_start_afresh(struct check_record *records);

void streak_done(struct streak *streak);
void check_record_end_silence(struct check_record *record);
/* Forgets all that the checks keep for a subject. Returns whether there was anything. */
bool check_records_done(struct check_record **records);

/* Drops the records of absent devices that nothing is known against. */
void history_sweep_records(struct history *history, instant now, usec_t grace);
/* Drops those that have ended. */
void history_sweep_silences(struct history *history, instant now);

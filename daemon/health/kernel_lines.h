/* What the kernel logged about the subject's PCI function, for a check to judge or to quote. */
#pragma once

#include "daemon/health/subject.h"
#include "lib/node/kernel_messages.h"

/* A check that uses this file lists the first in its `also_reads`. */
USES_FAMILIES(fact_kernel_line, fact_kernel_line_number);

/* The sample with that key about the subject's function, of a family that has the label pci_address. */
struct fact function_fact(const struct subject *s, const struct family *family, int key);

/* The last line of a kind in this boot. Zeroed if there is none, or the log is not read. */
struct kernel_line {
    const char *text;
    instant at;
    double number; /* rises with each line, from 1 */
};

struct kernel_line last_kernel_line(const struct subject *s, enum kernel_message_kind kind);

/* Something that happens now and then, and may be heard of twice: from a counter and from the log. Zeroed, never. */
struct incident {
    instant at;       /* the last that counts */
    instant known_at; /* the last of all, even if it was cleared or excused */
    double line_number;
};

extern const struct saved saved_incident[];

/* Takes one that happened by `at`, and not before `after`. */
void take_incident(const struct subject *s, struct incident *incident, instant after, instant at);
/* Takes the last line of a kind as one, unless it has been taken. */
void follow_kernel_line(const struct subject *s, struct incident *incident, enum kernel_message_kind kind);

/* A set of kinds. */
#define LINES(kind) (1U << (kind))
/* Those that can explain an adapter that hangs or vanishes. */
#define LINES_OF_FAILURE                                                                                               \
    (LINES(KERNEL_FIRMWARE_CRASH) | LINES(KERNEL_RECOVERY_FAILED) | LINES(KERNEL_SYNDROME) |                           \
     LINES(KERNEL_HEARTBEAT_LOST) | LINES(KERNEL_COMMAND_TIMEOUT) | LINES(KERNEL_START_FAILED) |                       \
     LINES(KERNEL_PCIE_ERROR))

/*
 * Quotes the latest lines of those kinds, from a little before `since` on, and then gives the advice:
 *     At 2027-01-04 18:00:00 CET the kernel logged "Fatal error 5 detected". Reload the driver.
 * Without such a line:
 *     Check the kernel log, and reload the driver.
 * `advice` begins in lower case and has no full stop.
 */
struct words kernel_advice(const struct subject *s, unsigned kinds, instant since, const char *advice);
#define KERNEL_ADVICE(s, kinds, since, advice) (kernel_advice(s, kinds, since, advice).text)

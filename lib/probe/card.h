/* Whether anyone else is using a device, or another function of its card, which shares its PCIe link. */
#pragma once

#include "lib/probe/report.h"
#include "lib/rdma/device.h"

/* Zeroed, it is empty. */
struct card {
    struct device **functions; /* of our own, which share no reading with a poll */
    size_t count;
};

int card_find(struct card *card, const struct device *device);
void card_done(struct card *card);

/* Whether no other program holds queue pairs or registered memory there. Sends no firmware command. */
bool card_is_unclaimed(struct card *card, struct probe_report *report);

/* Watches the traffic for a moment, which shows users in the kernel too: file systems, IPoIB and TCP. */
bool card_is_quiet(struct card *card, struct probe_report *report);

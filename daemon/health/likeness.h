/*
 * Like adapters on one node: of one model, in the same role, and the same function of their cards. What they have in
 * common is the weakest evidence of how one should be, so it needs a clear majority and gives only a warning.
 */
#pragma once

#include "daemon/health/subject.h"

/* A number or a text. With neither, the device or port has no say. */
struct opinion {
    double number;
    const char *text;
};

#define NO_OPINION ((struct opinion){NAN})
#define NUMBER_OPINION(value) ((struct opinion){(value)})
#define TEXT_OPINION(value) ((struct opinion){NAN, (value)})

/* `port` is NULL in a vote on a device. */
typedef struct opinion voter(const struct device_facts *device, const struct port_facts *port, const void *data);

struct majority {
    bool is_clear;      /* over two thirds agree; `opinion` and `agreeing` hold only then */
    bool is_dissenting; /* it is clear, and the subject has another opinion */
    struct opinion opinion;
    size_t agreeing, voters; /* the subject is one of the voters */
};

/*
 * Asks the subject and its likes: for a port, the same port of like adapters, or where those are too few, the other
 * planes of its own.
 */
struct majority find_majority(const struct subject *s, voter *ask, const void *data);

/* By board id, or by PCI id where they have none. Never for a virtual function. */
bool is_same_model(const struct device_facts *a, const struct device_facts *b);

/* A command-line flag, declared beside the code that it configures. Tables end with an empty row. */
#pragma once

#include "lib/util/base.h"

struct flag {
    const char *name;     /* without the dashes */
    const char *argument; /* its placeholder in --help; NULL for a switch, which also gets a --no- form */
    const char *preset;   /* the default, parsed like any other value; may be NULL */
    /* Stores `text` in `target`. Returns NULL, or what it expected instead. */
    const char *(*parse)(const char *text, void *target);
    void *target; /* written before the first thread starts */
    const char *help;
};

const char *flag_switch(const char *text, void *target);   /* bool */
const char *flag_text(const char *text, void *target);     /* const char *, never empty */
const char *flag_list(const char *text, void *target);     /* struct names; repeatable, and split at commas */
const char *flag_number(const char *text, void *target);   /* uint64_t */
const char *flag_duration(const char *text, void *target); /* usec_t */

/* The single values of the configuration. Each is a text_parser for the type named beside it. */
#pragma once

#include "lib/util/base.h"

enum port_use { USE_AS_SEEN, USE_ACTIVE, USE_UNUSED };

const char *value_window(const char *text, void *target);     /* usec_t, above 0 */
const char *value_interval(const char *text, void *target);   /* usec_t, from 100 ms to 24 h */
const char *value_count(const char *text, void *target);      /* uint64_t, above 0 */
const char *value_date(const char *text, void *target);       /* usec_t, of the wall clock */
const char *value_ratio(const char *text, void *target);      /* double */
const char *value_degrees(const char *text, void *target);    /* double */
const char *value_rate(const char *text, void *target);       /* double */
const char *value_speed(const char *text, void *target);      /* enum link_speed */
const char *value_lanes(const char *text, void *target);      /* uint64_t */
const char *value_mtu(const char *text, void *target);        /* uint64_t */
const char *value_pkey(const char *text, void *target);       /* uint64_t */
const char *value_peer(const char *text, void *target);       /* const char * */
const char *value_port(const char *text, void *target);       /* int */
const char *value_link_layer(const char *text, void *target); /* enum link_layer */
const char *value_role(const char *text, void *target);       /* enum role */
const char *value_use(const char *text, void *target);        /* enum port_use */
const char *value_pattern(const char *text, void *target);    /* const char * */
const char *value_version(const char *text, void *target);    /* const char * */

/* DEVICE[:PORT], as people type it in commands and in the configuration. */
#pragma once

#define NO_PORT (-1)
#define MAX_PORT 65535

/* Splits DEVICE[:PORT] or DEVICE/PORT in place, and returns the port or NO_PORT. */
int split_port(char *text);

/* Makes the readings that are not MADs: the kernel log, a function's VPD and a module's memory. */
#pragma once

#include "lib/privileged/request.h"

/* Answers one message, whatever it holds. Blocks for as long as the device does. Thread-safe. */
void make_reading(const struct tree *sys, const void *message, size_t size, struct privileged_reply *reply);

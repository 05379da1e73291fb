/*
 * Our own want of descriptors or memory says nothing about the hardware. Much code takes a file that it cannot read for
 * one that is not there, so a shortage is noted where it strikes, and the scheduler distrusts what was read after it.
 */
#pragma once

#include "lib/util/base.h"

static inline bool is_want_of_descriptors(int error)
{
    return error == -EMFILE || error == -ENFILE;
}

/* Remembers `result`, for this thread, if it is a shortage, and returns it. Not for what a driver answers. */
int shortage_note(int result);
/* The last one since shortage_forget(), or 0. */
int shortage_noted(void);
void shortage_forget(void);

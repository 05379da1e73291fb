#include "lib/util/shortage.h"

static _Thread_local int noted;

int shortage_note(int result)
{
    if (is_shortage(result))
        noted = result;
    return result;
}

int shortage_noted(void)
{
    return noted;
}

void shortage_forget(void)
{
    noted = 0;
}

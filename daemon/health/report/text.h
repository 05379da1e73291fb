/* The verdict for a person, and for whatever reads only its first line. */
#pragma once

#include "lib/util/json.h"

/* `verdict` is as health_render_json() makes it. Whatever it lacks is left out. */
void verdict_render_text(json_object *verdict, bool colour, struct buffer *out);

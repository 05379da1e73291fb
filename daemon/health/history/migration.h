/* Brings the JSON of an earlier history file to the present format, in place. */
#pragma once

#include "lib/util/json.h"

int migrate_version_1(json_object *root);

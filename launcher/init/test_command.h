/* How a project's tests are started, going by the files at its top. */
#pragma once

#include "launcher/init/file_edit.h"

/* NULL if there is no telling. */
const char *find_test_command(const struct init_plan *plan);

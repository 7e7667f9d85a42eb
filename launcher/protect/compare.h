#pragma once

#include "launcher/protect/protect.h"

/* Under a guard every difference matters. Elsewhere, only one that could make git execute. */
void compare_surveys(const struct survey *before, const struct survey *after, change_fn *on_change,
                     void *context);

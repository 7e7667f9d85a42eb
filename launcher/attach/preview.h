/* Shows the author what a push will publish, before `attach` commits it. */
#pragma once

#include "launcher/attach/bases.h"

/* Returns whether some of the additions' text looks like a credential. */
bool preview_additions(const struct attachment *attachment, const struct range *range);

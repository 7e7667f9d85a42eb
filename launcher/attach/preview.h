/* What `attach` tells the author before it commits. */
#pragma once

#include "launcher/attach/choose.h"

void preview_coverage(const struct base *base, const struct range *range);

/* Shows the text that the additions make public. Returns whether some looks like a credential. */
bool preview_additions(const struct attachment *attachment, const struct base *base,
                       const struct range *range);

/* What git makes of a repository's address. */
#pragma once

#include "common/span.h"

/* Whether git reaches it by itself or through ssh, and so starts no helper that the URL names. */
bool git_url_is_plain(struct span url);
/* The path of a repository on this machine; empty for any other address. */
struct span git_url_path(struct span url);

/* What a pattern of require.yml stands for in a run. "~" is the author's home. */
#pragma once

#include "audit/message.h"

/* Whether the path is, or lies below, what the pattern names. */
bool names_path(const char *pattern, const Enclog__Header *header, const char *path);
/* For HOST:PORT. A pattern without a port means any. */
bool names_host(const char *pattern, const char *target);

/* Whether something that the pattern names can lie at or below a granted path. */
bool path_reaches(const char *granted, const Enclog__Header *header, const char *pattern);
/* The same for granted hosts, as a rule has them. */
bool hosts_reach(const char *granted, const char *pattern);

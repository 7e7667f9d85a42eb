/* The one place that says whether a path may be proposed, as a line or as the merger of several. */
#pragma once

#include "launcher/policy/policy.h"
#include "launcher/suggest/inspect.h"
#include "launcher/suggest/zones.h"

struct vetoes {
    struct zones zones;
    struct inspector inspector;
};

/* For a canonical path under pin, read, write or sockets, or an abstract socket's name. */
struct objection veto(struct vetoes *vetoes, enum key key, const char *path);
void vetoes_free(struct vetoes *vetoes);

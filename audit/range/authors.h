/* The programs that wrote files, kept beyond the logs that name them. */
#pragma once

#include "audit/event.h"
#include "common/table.h"

typedef VEC(const struct author *) author_list;

struct authors {
    author_list list;
    struct table numbers; /* by path and content */
    struct arena memory;
};

/* Those of a change event, ending in NULL. The same program is always the same object. */
const struct author **authors_keep(struct authors *authors, const struct event *event);
void authors_free(struct authors *authors);

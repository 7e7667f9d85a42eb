/* The records behind the page's timeline and process tree, as JSON for page.js. */
#pragma once

#include "verifier/model/model.h"

/* In one page. Further records are counted. */
#define MAX_ACTIVITY_SIZE (64 * MIB)

void activity_add_event(const struct event *event);
/* Keeps the records since the last call only if their log is authentic. */
void activity_end_log(const struct log_entry *entry);
/* The text is safe inside a script element. */
void activity_print(void);

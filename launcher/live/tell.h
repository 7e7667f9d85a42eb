/* What the agent in a run is told. Each appends lines whose foreign text is escaped. */
#pragma once

#include "launcher/monitor/log/refusals.h"
#include "launcher/policy/rules.h"

void add_briefing(struct buf *out, const struct rules *rules);
/* Nothing if there are none but harmless ones. */
void add_refusals_for_agent(struct buf *out, const struct refusal_list *refusals, size_t most);

/* Prints the text; for a hook's event, which may be NULL, in the JSON that agents read. */
void print_for_agent(const struct buf *text, const char *event);

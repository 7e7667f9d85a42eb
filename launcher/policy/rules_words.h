/* A live run's rules, on their way from its monitor to `enclos why` and `status` inside it. */
#pragma once

#include "launcher/policy/rules.h"

void rules_to_words(const struct rules *rules, const host_rules *hosts, struct buf *words);
/* Asks the monitor. The result lasts until the program ends, and cannot be compiled. */
const struct rules *rules_of_this_run(void);

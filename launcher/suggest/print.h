/* The output of `enclos suggest`. */
#pragma once

#include "launcher/suggest/suggestion.h"

/* Writes it to standard output, as a policy file. */
void print_suggestion(const struct suggestion *suggestion, const char *log_path);

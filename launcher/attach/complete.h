/* The runs that explain no file, but that a review asks for. A failure ends the program. */
#pragma once

#include "launcher/attach/forecast.h"

/*
 * Adds the witnessed runs that the forecast finds omitted, and the runs that decide checks. Returns
 * whether it added any, which calls for a new forecast. Open runs are named by their logs' files.
 */
bool attachment_complete(struct attachment *attachment, const struct forecast *forecast,
                         const strings *open_runs);
void name_left_runs(const struct attachment *attachment, const struct forecast *forecast);

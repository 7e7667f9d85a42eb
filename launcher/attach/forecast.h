/* The review that the branch will get once the additions are committed. */
#pragma once

#include "audit/review/proposal.h"
#include "launcher/attach/bases.h"

struct forecast {
    struct proposal proposal; /* with the coverage that holds if the base trusts the keys */
    enum verdict verdict;
    bool is_certain;
    strings reasons, untrusted_lines;
};

void forecast_make(struct forecast *forecast, const struct attachment *attachment,
                   const struct base *base);
void forecast_show(const struct forecast *forecast);

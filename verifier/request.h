/* auditverify's command line. */
#pragma once

#include "verifier/report/report.h"

/* What is not given is NULL. */
struct request {
    const char *signers, *revoked, *requirements, *range, *trust_ref;
    const struct report *report;
    strings logs;
};

/* Ends the program on bad usage. */
void request_parse(struct request *request, int argc, char **argv);

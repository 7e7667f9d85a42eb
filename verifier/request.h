/* auditverify's command line. */
#pragma once

#include "verifier/report/report.h"

/* What is not given is NULL. */
struct audit_options {
    const char *signers, *revoked, *requirements, *range, *trust_ref;
    const struct report *report;
    strings logs;
};

/* Ends the program on bad usage. */
void audit_options_parse(struct audit_options *request, int argc, char **argv);

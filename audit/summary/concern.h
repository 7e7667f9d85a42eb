/* How much a denial should worry a reviewer. */
#pragma once

#include "audit/summary/words.h"

/* In the order of reports. */
enum concern {
    CONCERN_CREDENTIAL,
    CONCERN_PIN,
    CONCERN_CODE,
    CONCERN_HOST,
    CONCERN_OTHER,
    CONCERN_HARMLESS,
    CONCERN_COUNT
};

/* For JSON. */
const char *concern_name(enum concern concern);

bool is_credential(const char *path);

/* For a harmless denial this also sets *habit, which says what honest programs mean by it. */
enum concern concern_of(const Enclog__Header *header, const struct event *event,
                        const char **habit);

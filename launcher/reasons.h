/* Why a run is refused something. reasons.def has each reason's code, remedy and text. */
#pragma once

#include "audit/event.h"
#include "common/span.h"

enum reason {
    NO_REASON, /* the action is allowed */
#define REASON(name, remedy, text) REASON_##name,
#include "launcher/reasons.def"
#undef REASON
    REASON_COUNT
};

#define FIRST_PROXY_REASON REASON_HOST_NOT_LISTED

/* What would allow the action, as far as a denial's record says enough to propose it. */
enum remedy {
    REMEDY_NONE,
    REMEDY_READ,
    REMEDY_WRITE,
    REMEDY_PIN,
    REMEDY_BUILD,
    REMEDY_DEBUG,
    REMEDY_UDP,
    REMEDY_NET,
    REMEDY_SOCKET,
    REMEDY_REPIN,  /* "enclos pin"; pins_explain() adds that command to the text */
    REMEDY_PARENT, /* the same rule, for the directory above */
};

struct reason_code {
    char text[32];
};

struct reason_code reason_code(enum reason reason);
const char *reason_text(enum reason reason);
/* The same for a file, with no advice that would be harmful or of no use. `to` may be empty. */
const char *reason_text_for(enum reason reason, Enclog__Deny__Op op, const char *path,
                            const char *to);
enum remedy reason_remedy(enum reason reason);
/* NO_REASON for a code that this version does not know. */
enum reason reason_with_code(struct span code);

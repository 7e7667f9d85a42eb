/* The exit statuses that are Enclos's own. */
#pragma once

enum {
    EXIT_LAUNCHER_FAILED = 125,
    EXIT_NOT_PERMITTED = 126,
    EXIT_NOT_FOUND = 127,
};

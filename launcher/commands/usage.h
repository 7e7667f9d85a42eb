/* The help of the commands that need the monitor. A processor without a port has this much. */
#pragma once

#define WHY_OPERATIONS \
    "read, write, create, remove, rename, link, metadata, exec, load, connect, bind, " \
    "signal, syscall"

extern const char run_usage[], why_usage[], doctor_usage[];

/* The other file that the kernel opens to run a program. */
#pragma once

#include <limits.h>

enum interpreter {
    NO_INTERPRETER,
    SCRIPT_INTERPRETER, /* named after "#!" */
    ELF_LOADER,
};

/* Reads the head of the file, and sets the name unless there is none. */
enum interpreter interpreter_of(int fd, char name[PATH_MAX]);

/* What the fuzz targets share. See docs/development/fuzzing.md. */
#pragma once

#include <stdnoreturn.h>

#include "common/buf.h"
#include "common/cleanup.h"

/* Each target defines this. It returns whether the parser accepted the input. */
bool fuzz(struct span input);

#define REQUIRE(property) ((property) ? (void)0 : property_fails(__FILE__, __LINE__, #property))
noreturn void property_fails(const char *file, int line, const char *property);

/* Whether it is UTF-8 without controls, but for the allowed ones, and without direction marks. */
bool is_inert(struct span text, const char *allowed);

/* A YAML file called "f" must be refused with the number of a line that it could have. */
void require_line_number(const char *problem, struct span input);

/* Ties one of jansson's values to a scope. */
#pragma once

#include <jansson.h>

#define AUTO_JSON __attribute__((cleanup(json_decrefp)))

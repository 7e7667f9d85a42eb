/* Small macros that every file may need. */
#pragma once

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define FOR_EACH_IN_ARRAY(item, array) \
    for (__auto_type item = (array); item < (array) + COUNT(array); item++)

#define QUOTED(text) #text
#define TEXT_OF(macro) QUOTED(macro)

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

/* From a file's plain bytes to what git would commit: filters, line ends and core.fileMode. */
#pragma once

#include "launcher/changes/inspect.h"

/* Of one file that git converts. Its earlier versions are not credited to the run. */
#define MAX_CONVERTED_VERSIONS 64

typedef VEC(struct file *) file_list;

/*
 * Makes final, as far as it can, all contents in the steps of one tree's files.
 * The jail must be turned to that tree, or to one that stands in for it.
 */
void apply_filters(struct observations *self, const struct snapshot *end, const file_list *files);

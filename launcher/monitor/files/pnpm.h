/*
 * pnpm writes its store's path into node_modules/.modules.yaml, and refuses to go on with another.
 * A run's store is in its private home. So pnpm reads that path there, and when it has ended the
 * file names the user's store again.
 */
#pragma once

#include "launcher/carry/carry.h"
#include "launcher/monitor/task/resolve.h"

struct pnpm_records *pnpm_records_new(const struct toolchains *carried);

bool is_pnpm_record(const char *path);

/*
 * Notes that a process opens the file, which may be missing. Unless `text` is NULL, appends what it
 * is to read, and returns whether that differs from the file.
 */
bool pnpm_open_record(struct pnpm_records *records, const struct rules *rules, pid_t pid,
                      const struct object *object, struct buf *text);
/* Corrects the files that the process has opened. */
void pnpm_restore_records(struct pnpm_records *records, const struct rules *rules, pid_t pid);

/* What follows a run, once all its processes are gone. */
#pragma once

#include "launcher/run/plan.h"

bool log_exists(const struct plan *plan);
void remove_temporary(const struct plan *plan);
/* Removes the run's entries in /tmp and /dev/shm, and says which unless the run is quiet. */
void remove_own_entries(const struct plan *plan);

/* Has the sealed log written out, which is when some errors show. Says so if it fails. */
bool flush_log(const struct plan *plan);

/* For a run whose log may lack the final comparison. */
void warn_of_protected_changes(void);

/* Says what became of the log of a monitor that died of this signal. */
void explain_killed_monitor(const struct plan *plan, int signal);

/* Copies the log, sealed or not. Returns whether every copy was made. */
bool copy_log(const struct plan *plan);

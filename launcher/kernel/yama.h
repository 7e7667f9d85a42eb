/* The security module that limits who may trace whom. */
#pragma once

/* kernel.yama.ptrace_scope, or -1 if the kernel has no Yama. */
int yama_scope(void);

/* What keeps the monitor from tracing its own child, and the way out; or NULL. */
const char *yama_obstacle(int scope);

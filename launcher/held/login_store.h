/*
 * The logins that all of a user's runs share, in the state directory. A refresh token works once,
 * so whoever renews one or changes its file holds the lock. Functions return negative errno.
 */
#pragma once

#include "common/buf.h"
#include "launcher/json.h"

#define LOGINS "logins"
#define MAX_LOGIN_MIB 1
#define MAX_LOGIN_SIZE (MAX_LOGIN_MIB * MIB)
/*
 * Beside a login's file: the server's last answer for each token, with stand-ins. Once it exists,
 * the file has been held, and no workspace's copy can be newer.
 */
#define RENEWALS_SUFFIX ".renewals"

/* Returns a descriptor, and holds the lock until that is closed. */
MUST_CHECK int login_lock(const char *file, int how);
/* NULL if it is missing, or no JSON object. */
json_t *login_load(const char *file);
json_t *login_parse(struct span text);
MUST_CHECK int login_save(const char *file, json_t *content);

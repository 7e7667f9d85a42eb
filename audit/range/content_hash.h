/* One hash for a commit's files or a work tree's, by which a check is tied to a request's head. */
#pragma once

#include "audit/digest.h"
#include "audit/range/repository.h"

/* Appends a file to the listing that is hashed. Files go in bytewise order; logs are left out. */
void content_add(struct buf *listing, struct span path, const struct version *version);
struct digest content_of_commit(struct repository *repository, const struct git_id *commit);

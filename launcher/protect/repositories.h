/* The part of a survey that is about git. */
#pragma once

#include "launcher/protect/survey.h"

/*
 * Surveys every repository that has a part in a writable place, but for the private ones. Those at
 * or around the top of such a place get guards, with their submodules. Others are only watched, so
 * that a run can clone and remove them.
 */
void survey_repositories(struct survey *survey);

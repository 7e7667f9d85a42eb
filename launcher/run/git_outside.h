/*
 * The parts of a repository that lie outside the run's rules. A run or a clone can write what names
 * them, so only the user can grant them.
 */
#pragma once

#include "launcher/git/settings.h"
#include "launcher/setup.h"

/* Prints one warning, with the options that help. Returns whether git cannot work without them. */
bool warn_of_git_outside(const struct setup *setup, const struct git_settings *settings);

/* Whether the monitor will change no key of the workspace's configuration for the run. */
bool git_config_is_frozen(const struct setup *setup);

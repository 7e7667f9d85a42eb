/* The descriptors above 2 that Enclos inherits. A run gets only those that --fd names. */
#pragma once

#include "launcher/setup.h"

#define MAX_KEPT_DESCRIPTORS 100

typedef VEC(int) descriptor_list;

/*
 * Before anything is opened. Ends the program if one cannot be kept, and warns of another that the
 * command line names. Appends the others that the caller may have passed on purpose.
 */
void descriptors_check(const descriptor_list *kept, char *const *command, descriptor_list *closed);
/* Adds their rules. Ends the program if one would expose what no rule may. */
void descriptors_keep(struct setup *setup, const descriptor_list *kept);
/* Once the command has them, so that a pipe closes when the command closes it. */
void descriptors_release(const struct rules *rules);

/* After a failure. */
void print_closed_descriptors(const descriptor_list *closed);

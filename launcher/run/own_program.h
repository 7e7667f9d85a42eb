/* Lets every run start `enclos`, to ask about itself, wherever that is installed. */
#pragma once

#include "launcher/run/plan.h"

/* Call it once the environment has its default PATH. */
void offer_own_program(struct plan *plan);

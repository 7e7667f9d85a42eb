/* Agents are updated every few days, and a run would refuse the new files. */
#pragma once

#include "launcher/pin/pins.h"
#include "launcher/setup.h"

/* On a terminal, shows what has changed in each tool's pin, and pins that if the user says so. */
void offer_to_pin_updates(struct pins *pins, const struct setup *setup);

/* What doctor prints, to standard output. */
#pragma once

#include "launcher/doctor/examine.h"

void print_examination_text(const struct examination *examination);
void print_examination_json(const struct examination *examination);

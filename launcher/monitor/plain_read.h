/* The quick answer to most opens. Landlock still decides, so a mistake would cost a record. */
#pragma once

#include "launcher/monitor/request.h"

/* Whether this open, openat or creat is a read that judge_open() would only let continue. */
bool is_plain_read(const struct request *request);

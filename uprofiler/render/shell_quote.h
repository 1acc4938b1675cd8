/* The command line that would measure a result again. It is only ever shown. */
#pragma once

#include "result/result.h"

/* Quoted for bash, and for the caller to free. */
char *command_of(const struct result *result);

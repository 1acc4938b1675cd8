/* Draws a conclusion from the measured scenarios of migrate. */
#pragma once

#include "commands/migrate/result.h"

/* Sets the verdict and the summary. @caveat is a sentence without its full stop, or NULL. */
void migrate_conclude(struct migrate_result *result, const char *caveat);

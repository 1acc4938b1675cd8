/* Translates libpfm4's names of perf events to the codes that the kernel takes. */
#pragma once

#include "platform/pmu.h"

/* False in a build without libpfm4, which knows no event. */
extern const bool libpfm_is_built;

/* Sets the codes of @event, and adds the privilege levels that @name asks for. */
FALLIBLE libpfm_find_event(const char *name, struct pmu_event *event);

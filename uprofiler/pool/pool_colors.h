/* A pool of colors without the module: pages are faulted in anew, onto donated frames. */
#pragma once

#include "pool/pool.h"

FALLIBLE pool_colors_open(const struct colors *colors, struct pool **pool);

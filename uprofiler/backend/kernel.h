/* The exact back end: kprofiler.ko makes the chosen pages non-cacheable in the page tables. */
#pragma once

#include "backend/backend.h"

extern const struct backend_ops kernel_ops;

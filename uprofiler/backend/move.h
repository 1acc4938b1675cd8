/* The back end that moves the selected pages into a pool, and leaves the cache alone. */
#pragma once

#include "backend/backend.h"
#include "pool/placer.h"

/* The account of the pages, for a @backend of move_ops. */
const struct placer *move_placer(const struct backend *backend);

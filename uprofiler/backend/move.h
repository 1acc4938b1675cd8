/* The back end that moves the selected pages into a pool, and leaves the cache alone. */
#pragma once

#include "backend/backend.h"
#include "pool/placer.h"

/* Returns the placer with the status of each page. @backend must be the move back end. */
const struct placer *move_placer(const struct backend *backend);

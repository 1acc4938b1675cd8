/*
 * Takes the protection keys off a trial's memory. bbprof's code in the target reads and flushes
 * pages with the rights that the thread has at the entry, but a function may open its key only
 * later.
 */
#pragma once

#include "target/traced_run.h"

/* Gives the default key to every mapping of @run, which is at an entry and is not the real run. */
FALLIBLE protection_keys_remove(struct run *run);

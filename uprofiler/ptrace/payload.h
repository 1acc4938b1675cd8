/*
 * For the files named NAME.payload.c. Each is linked alone into a flat image that runs inside the
 * target, with no library, no relocations and no variables of its own.
 */
#pragma once

#include "insn.h"

/* The payload's one function that is not static. It gets its data, and must never return. */
__attribute__((section(".text.entry"), noreturn)) void payload_main(void *data);

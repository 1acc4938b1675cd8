/*
 * Declares the entry point of a payload. A payload is a file named NAME.payload.c, which is linked
 * alone into a flat image that runs inside the target. It has no library, no relocations and no
 * global variables.
 */
#pragma once

#include "insn.h"

/* Runs the payload on its @data area. It is the only non-static function, and must never return. */
__attribute__((section(".text.entry"), noreturn)) void payload_main(void *data);

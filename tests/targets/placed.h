/* The page through which placed.c stops for a witness, which reads and writes it from outside. */
#pragma once

#include <stdint.h>

#define MAILBOX 0x1000000000UL
#define GROUP_PAGES 8

/* Neighboring pages of one kind. The last group is mapped inside the call. */
enum {
	GROUP_HEAP,
	GROUP_STACK,
	GROUP_DATA,
	GROUP_TEXT,
	GROUP_ANON,
	GROUP_LATE,
	GROUPS
};

enum stage {
	STAGE_NONE,
	STAGE_BEFORE,
	STAGE_INSIDE,
	STAGE_AFTER,
	STAGE_FORKED,
	STAGES
};

struct mailbox {
	uint64_t stage; /* the witness clears it */
	uint64_t groups[GROUPS];
};

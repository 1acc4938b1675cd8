/*
 * Makes the calling thread take its frames from its own NUMA node for a while. Free lists are per
 * zone, so under an interleaving policy a page fault would rarely get the frame that was just
 * freed. The policy also governs the faults that the thread causes in another process.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* No kernel configuration allows more nodes. */
#define POOL_MAX_NODES 1024

/* The policy to go back to. */
struct local_policy {
	bool is_changed;
	int mode;
	uint64_t nodes[POOL_MAX_NODES / 64];
};

/* Leaves a policy alone that binds to or prefers certain nodes. */
struct local_policy local_policy_begin(void);
void local_policy_end(struct local_policy *saved);

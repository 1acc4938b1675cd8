/* SPDX-License-Identifier: GPL-2.0 */
/* Creates pools from physical memory ranges in the device tree and the module parameters. */
#ifndef KPROFILER_RANGE_POOLS_H
#define KPROFILER_RANGE_POOLS_H

/*
 * Creates and publishes those pools. Fails if a module parameter cannot be honored, and then leaves
 * the earlier pools published.
 */
int regions_publish(void);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Pools of physical ranges, from the device tree and the module's parameters. */
#ifndef KPROFILER_REGIONS_H
#define KPROFILER_REGIONS_H

/* Fails if a parameter cannot be honored. What it has published by then stays. */
int regions_publish(void);

#endif

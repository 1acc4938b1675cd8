/* SPDX-License-Identifier: GPL-2.0 */
/* MemGuard: limits the rate of a perf event on a CPU, using the counter's overflow interrupt. */
#ifndef KPROFILER_MEMGUARD_H
#define KPROFILER_MEMGUARD_H

#include <linux/list.h>

#include "kprofiler.h"

#ifdef CONFIG_PERF_EVENTS

int memguard_init(void);
void memguard_exit(void);

/*
 * @guards is the list of struct memguard of one open file, and the caller serializes the calls on
 * it. The first two handle KPROFILER_IOC_GUARD and KPROFILER_IOC_GUARD_REPORT.
 */
int memguard_set(struct list_head *guards, struct kprofiler_guard __user *user);
int memguard_report(struct list_head *guards, struct kprofiler_guard_report __user *user);
void memguard_release_all(struct list_head *guards);

#else

static inline int memguard_init(void)
{
	return 0;
}

static inline void memguard_exit(void)
{
}

static inline int memguard_set(struct list_head *guards, struct kprofiler_guard __user *user)
{
	return -EOPNOTSUPP;
}

static inline int memguard_report(struct list_head *guards,
				  struct kprofiler_guard_report __user *user)
{
	return -ENOENT;
}

static inline void memguard_release_all(struct list_head *guards)
{
}

#endif
#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* MemGuard: a budget for a core, enforced from its counter's overflow interrupt. */
#ifndef KPROFILER_GUARD_H
#define KPROFILER_GUARD_H

#include <linux/list.h>

#include "kprofiler.h"

#ifdef CONFIG_PERF_EVENTS

int memguard_init(void);
void memguard_exit(void);

/* @guards holds those of one file. The caller lets one of these run on it at a time. */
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

// SPDX-License-Identifier: GPL-2.0
/*
 * Not part of the module. Kbuild compiles each block on its own, and defines its name in features.h
 * if the kernel's headers accept it.
 */
#if defined(HAVE_PIN_USER_PAGES_VMAS)
#include <linux/mm.h>

static long __maybe_unused probe(struct mm_struct *mm)
{
	return pin_user_pages_remote(mm, 0, 0, 0, NULL, NULL, NULL);
}
#elif defined(HAVE_KERNEL_NEON_STATE)
#include <linux/sched.h>

#include <asm/neon.h>

static void __maybe_unused probe(void)
{
	kernel_neon_begin(NULL);
}
#elif defined(HAVE_FOLIO_BATCH_H)
#include <linux/folio_batch.h>
#elif defined(HAVE_WQ_PERCPU)
#include <linux/workqueue.h>

static const int __maybe_unused probe = WQ_PERCPU;
#endif

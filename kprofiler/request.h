/* SPDX-License-Identifier: GPL-2.0 */
/* A request from user space: copied in, and checked against itself and the target's mappings. */
#ifndef KPROFILER_REQUEST_H
#define KPROFILER_REQUEST_H

#include <linux/mm_types.h>

#include "kprofiler.h"

struct page_request {
	struct kprofiler_request head;
	struct kprofiler_range *ranges;
	u64 pages;
};

/* Needs request_deinit() even if it fails. */
int request_init(struct page_request *request, const struct kprofiler_request __user *from);
void request_deinit(struct page_request *request);

/* The caller holds the mmap lock. */
int request_check_mappings(struct page_request *request, struct mm_struct *mm);
/* Blames a range, and returns the error that goes with the reason. */
int request_refuse(struct page_request *request, u32 index, enum kprofiler_refusal reason);

#endif

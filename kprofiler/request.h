/* SPDX-License-Identifier: GPL-2.0 */
/* Copies a struct kprofiler_request from user space, and validates its ranges. */
#ifndef KPROFILER_REQUEST_H
#define KPROFILER_REQUEST_H

#include <linux/mm_types.h>

#include "kprofiler.h"

struct page_request {
	struct kprofiler_request head;
	struct kprofiler_range *ranges;
	u64 pages; /* total of all ranges */
};

/* Copies in a request and checks its form. Call request_deinit() even if this fails. */
int request_init(struct page_request *request, const struct kprofiler_request __user *from);
void request_deinit(struct page_request *request);

/* Checks that each range lies in a supported mapping of the expected kind. Needs the mmap lock. */
int request_check_mappings(struct page_request *request, struct mm_struct *mm);
/* Records that range @index was refused, and returns the negative errno for @reason. */
int request_refuse(struct page_request *request, u32 index, enum kprofiler_refusal reason);

#endif

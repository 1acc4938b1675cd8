/* Names the pages of a session's footprint, and the objects that they belong to. */
#pragma once

#include "experiment/profile_result.h"
#include "trial/session.h"

struct page_names {
	const struct session *session;
	struct page_allocations allocations;
};

struct page_names page_names_find(const struct session *session);
void page_names_deinit(struct page_names *names);

/* Returns a record of page @index without measurements, named for its symbol or allocation. */
struct page_record page_names_record(const struct page_names *names, size_t index);
/*
 * Returns the name of the object that page @index belongs to, for the caller to free. A variable
 * and an allocation are objects, and so are the stack, a mapped file, and all code of one file.
 */
char *page_names_object(const struct page_names *names, size_t index);
/* Returns "FILE:LINE" of the variable that page @index belongs to, or NULL. The caller frees it. */
char *page_names_source(const struct page_names *names, size_t index);

/* Typed arrays that grow. A zeroed VEC is an empty array. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "util/alloc.h"

#define VEC(type)                       \
	struct {                        \
		typeof(type) *at;       \
		size_t count, capacity; \
	}

/*
 * Appends an element, given as an initializer list. The initializers must not refer to the array,
 * which may be reallocated first.
 */
#define vec_push(vec, ...)                                                      \
	((void)((vec)->at = vec_grow((vec)->at, (vec)->count, &(vec)->capacity, \
				     sizeof(typeof(*(vec)->at)))),              \
	 (void)((vec)->at[(vec)->count] = (typeof(*(vec)->at)){ __VA_ARGS__ }), \
	 (void)(vec)->count++)

/* Like vec_push(), but takes the element as one value, such as a whole structure. */
#define vec_append(vec, value)                                                                    \
	((void)((vec)->at =                                                                       \
			vec_grow((vec)->at, (vec)->count, &(vec)->capacity, sizeof(*(vec)->at))), \
	 (void)((vec)->at[(vec)->count++] = (value)))

#define vec_each(item, vec) \
	for (typeof(*(vec)->at) *item = (vec)->at; item && item < (vec)->at + (vec)->count; item++)

#define vec_sort(vec, compare) \
	((vec)->count ? qsort((vec)->at, (vec)->count, sizeof(*(vec)->at), compare) : (void)0)

#define vec_free(vec) (free((vec)->at), (void)memset((vec), 0, sizeof(*(vec))))

/*
 * Frees a local array at the end of its scope: VEC(int) list AUTO_VEC = { 0 }. This works because
 * the allocation is the first member.
 */
#define AUTO_VEC AUTO_FREE

/* Compares two numbers for qsort(), and gives -1, 0 or 1. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

NEVER_NULL static inline void *vec_grow(void *at, size_t count, size_t *capacity, size_t item_bytes)
{
	if (at && count < *capacity)
		return at;
	*capacity = count + count / 2 + 4;
	return xreallocarray(at, *capacity, item_bytes);
}

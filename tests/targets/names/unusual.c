/* Functions with unusual symbols, and a static one that has a namesake in other.c. */
#include <stdlib.h>
#include <unistd.h>

#include "marks.h"

DEFINE_MARKS;

void other_file(void);
void untyped(void);
void first_twin(void);
void second_twin(void);
void async_fn(void) asm("_ZN4shop5fetch17h0123456789abcdefE");
void async_body(void) asm("_ZN4shop5fetch28_$u7b$$u7b$closure$u7d$$u7d$17h123456789abcdef0E");
void inlined_async_body(void) asm("_RNCNvCs1234_4shop5store0B3_");
void *mi_heap_malloc(void *heap, size_t bytes);

asm(".pushsection .text\n"
    ".balign 4\n"
    ".globl untyped\n"
    "untyped: ret\n"
    ".popsection");

KEPT static void namesake(void)
{
	mark(4);
}

/* LLVM's link-time optimization tells namesakes apart like this. */
static void numbered(void) asm("make_block.3");
KEPT static void numbered(void)
{
	mark(6);
}

/* The linker folds these two. */
KEPT void first_twin(void)
{
	mark(1);
}
KEPT void second_twin(void)
{
	mark(1);
}

KEPT void async_fn(void)
{
	asm volatile("");
}
KEPT void async_body(void)
{
	mark(2);
}
KEPT void inlined_async_body(void)
{
	mark(3);
}

/* Like mimalloc, this hands out parts of a block that it already has. */
static char *arena;

#ifndef __clang__
__attribute__((noipa))
#endif
void *
mi_heap_malloc(void *heap, size_t bytes)
{
	(void)heap;
	arena += bytes;
	return arena - bytes;
}

static volatile char *block;

KEPT static void make_block(void)
{
	block = mi_heap_malloc(NULL, LARGEST_PAGE);
	block[0] = 0;
}

KEPT static void use_block(void)
{
	block[0] = 1;
}

int main(void)
{
	mark_stride = getpagesize();
	arena = aligned_alloc(LARGEST_PAGE, LARGEST_PAGE);
	other_file();
	namesake();
	untyped();
	first_twin();
	second_twin();
	async_fn();
	async_body();
	make_block();
	use_block();
	return 0;
}

/* Masked, gathered and interleaved accesses that are written by hand. */
#include "expect.h"

#ifdef __x86_64__
#include <immintrin.h>

__attribute__((target("avx2"))) APART static void with_avx2(int *words)
{
	int on = (int)hidden(-1);
	__m256i mask = _mm256_set_epi32(on, 0, on, 0, 0, on, 0, 0), value;
	__m256i order = _mm256_set_epi32(70, 60, 50, 40, 30, 20, 10, on + 1);

	REGION("maskload", 12, 0, value = _mm256_maskload_epi32(words, mask));
	REGION("maskstore", 0, 12, _mm256_maskstore_epi32(words + 8, mask, value));
	REGION("gather", 32, 32,
	       _mm256_storeu_si256((__m256i *)words, _mm256_i32gather_epi32(words, order, 4)));
	REGION("maskgather", 12, 32,
	       _mm256_storeu_si256((__m256i *)words,
				   _mm256_mask_i32gather_epi32(value, words, order, mask, 4)));
}

__attribute__((target("avx512f"))) APART static void with_avx512(int *words)
{
	__mmask16 mask = (__mmask16)hidden(0x1f0);
	__m512i value = _mm512_set1_epi32((int)hidden(3));

	REGION("masked512", 20, 20,
	       _mm512_mask_storeu_epi32(words + 16, mask, _mm512_maskz_loadu_epi32(mask, words)));
	REGION("compress", 0, 20, _mm512_mask_compressstoreu_epi32(words, mask, value));
	REGION("scatter", 0, 20, _mm512_mask_i32scatter_epi32(words, mask, value, value, 4));
}

__attribute__((target_clones("avx2", "default"))) static void cloned(int *words)
{
	words[0] = words[hidden(1)];
}

static void with_vectors(int *words)
{
	cloned(words);
	expect_bytes("cloned", 4, 4);
	if (__builtin_cpu_supports("avx2"))
		with_avx2(words);
	if (__builtin_cpu_supports("avx512f"))
		with_avx512(words);
}
#else
#include <arm_neon.h>

static void with_vectors(int *words)
{
	REGION("interleaved", 48, 48, vst3q_s32(words + 100, vld3q_s32(words)));
}
#endif

typedef int wide __attribute__((vector_size(64), aligned(4)));

/* Both addresses are the same, as only the loop's start and step can tell. */
APART static void add_twice(int *words, long count)
{
	for (long i = 0, ahead = 16; i < count; i += 16, ahead += 16)
		*(wide *)(words + i) = *(wide *)(words + 16 + i) * *(wide *)(words + ahead);
}

int main(void)
{
	int *words = (int *)new_words(1000);

	REGION("wide", 64, 64, *(wide *)words = *(wide *)(words + 50) + 1);
	REGION("repeated", 640, 640, add_twice(words, hidden(160)));
	with_vectors(words);
	return 0;
}

/* One plain loop serves every processor: the compiler vectorises it at -O3.
 * On x86-64 it is compiled twice and the loader picks AVX2 where there is AVX2; on ARM, NEON is the baseline. */
#if defined(__x86_64__) && defined(__GLIBC__)
#define VECTORISED __attribute__((target_clones("avx2", "default"), noinline)) static
#else
#define VECTORISED __attribute__((noinline)) static
#endif

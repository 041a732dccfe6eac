/* What weir takes from GCC and Clang beyond C11, apart from their builtins. */
#ifndef WEIR_BASE_COMPILER_H
#define WEIR_BASE_COMPILER_H

__extension__ typedef unsigned __int128 Uint128;
__extension__ typedef __int128 Int128;

enum { CACHE_LINE = 64 };

/* For the parts of a hot loop, which is specialised by inlining them. */
#define ALWAYS_INLINE inline __attribute__((always_inline))

#endif

package footprint

// glibc gives threads up to eight heaps for each core. SQLite's calls move from thread to thread, so its
// pages end up spread over all of them, and each stays as large as it ever was.

/*
#include <malloc.h>
#ifdef M_ARENA_MAX
__attribute__((constructor)) static void share_one_heap(void) { mallopt(M_ARENA_MAX, 1); }
#endif
*/
import "C"

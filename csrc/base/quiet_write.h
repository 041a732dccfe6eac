#ifndef WEIR_BASE_QUIET_WRITE_H
#define WEIR_BASE_QUIET_WRITE_H

#include <sys/types.h>

/*
 * As `write`, but a pipe or socket that nobody reads only gives EPIPE, and a file at the limit on
 * its size only EFBIG. Signals are the host's, so SIGPIPE and SIGXFSZ are merely held off on this
 * thread, and the one that the write raised is consumed.
 */
ssize_t quiet_write(int descriptor, const void *bytes, size_t length);

/* The same for `pwrite`, unless the offset is negative. */
ssize_t quiet_write_at(int descriptor, const void *bytes, size_t length, off_t offset);

#endif

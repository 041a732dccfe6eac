/*
 * Writes a zip archive from front to back, as a pipe takes it, with the bytes that it is given as
 * its last file. libzip cannot: it asks for a file's bytes itself, and seeks.
 *
 * The setup's `contents` has the name and the bytes of each earlier file and then the last one's
 * name, each ended by a NUL.
 */
#ifndef WEIR_IO_ZIP_PACKER_H
#define WEIR_IO_ZIP_PACKER_H

#include "base/stream_codec.h"

/* It has no unpacker. */
extern const StreamCodec zip_codec;

#endif

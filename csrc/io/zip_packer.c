/* The records are those of PKWARE's APPNOTE, section 4.3. Only the last file can need zip64. */
#include "io/zip_packer.h"

#include <zlib.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "io/gzip.h"

enum {
  LOCAL_HEADER = 0x04034B50,
  DESCRIPTOR = 0x08074B50,
  CENTRAL_HEADER = 0x02014B50,
  END_64 = 0x06064B50,
  END_64_LOCATOR = 0x07064B50,
  END = 0x06054B50,
  VERSION = 20,
  VERSION_64 = 45,
  MADE_ON_UNIX = 3 << 8,
  HAS_DESCRIPTOR = 1 << 3,
  NAME_IS_UTF8 = 1 << 11,
  EARLIEST_DATE = 1 << 5 | 1, /* 1980-01-01, so that equal rows give equal files */
  REGULAR_FILE = 0100644,
};

typedef struct Entry {
  Text name;
  bool is_streamed; /* deflated, with its checksum and sizes after it */
  uint32_t checksum;
  uint64_t offset, size, packed_size;
} Entry;

typedef struct Zip {
  Entry last;
  uint64_t count; /* of the entries in `directory` */
  Buffer due;     /* all of the archive but the last file's packed bytes */
  Buffer directory;
  size_t given; /* of `due` */
  void *deflater;
  bool has_ended;
} Zip;

static void put(Buffer *bytes, uint64_t number, int width) {
  for (int i = 0; i < width; i++)
    buffer_append_byte(bytes, (char)(number >> 8 * i));
}

/* A field of four bytes that is full says that a zip64 record has the number. */
static uint64_t narrow(uint64_t number) {
  return number < UINT32_MAX ? number : UINT32_MAX;
}

static bool is_large(const Entry *entry) {
  return entry->size >= UINT32_MAX || entry->packed_size >= UINT32_MAX;
}

/* What the local and the central header share. */
static void put_facts(Buffer *bytes, const Entry *entry) {
  Text name = entry->name;
  bool is_utf8 = utf8_valid_prefix(name.bytes, name.length) == name.length;
  put(bytes, is_large(entry) ? VERSION_64 : VERSION, 2);
  put(bytes, (is_utf8 ? NAME_IS_UTF8 : 0) | (entry->is_streamed ? HAS_DESCRIPTOR : 0), 2);
  put(bytes, entry->is_streamed ? Z_DEFLATED : 0, 2);
  put(bytes, 0, 2);
  put(bytes, EARLIEST_DATE, 2);
  put(bytes, entry->checksum, 4);
  put(bytes, is_large(entry) ? UINT32_MAX : entry->packed_size, 4);
  put(bytes, is_large(entry) ? UINT32_MAX : entry->size, 4);
  put(bytes, name.length, 2);
  put(bytes, is_large(entry) ? 20 : 0, 2);
}

static void put_local_header(Zip *zip, Entry *entry) {
  entry->offset = zip->due.length;
  put(&zip->due, LOCAL_HEADER, 4);
  put_facts(&zip->due, entry);
  buffer_append(&zip->due, entry->name.bytes, entry->name.length);
}

static void add_to_directory(Zip *zip, const Entry *entry) {
  Buffer *bytes = &zip->directory;
  put(bytes, CENTRAL_HEADER, 4);
  put(bytes, MADE_ON_UNIX | VERSION_64, 2);
  put_facts(bytes, entry);
  put(bytes, 0, 6); /* no comment, the first disk, no internal attributes */
  put(bytes, (uint64_t)REGULAR_FILE << 16, 4);
  put(bytes, entry->offset, 4);
  buffer_append(bytes, entry->name.bytes, entry->name.length);
  if (is_large(entry)) {
    put(bytes, 1, 2); /* the zip64 field, and its length */
    put(bytes, 16, 2);
    put(bytes, entry->size, 8);
    put(bytes, entry->packed_size, 8);
  }
  zip->count++;
}

static void put_end_64(Zip *zip, uint64_t directory) {
  Buffer *bytes = &zip->due;
  put(bytes, END_64, 4);
  put(bytes, 44, 8); /* the length of the rest */
  put(bytes, MADE_ON_UNIX | VERSION_64, 2);
  put(bytes, VERSION_64, 2);
  put(bytes, 0, 8);
  put(bytes, zip->count, 8);
  put(bytes, zip->count, 8);
  put(bytes, zip->directory.length, 8);
  put(bytes, directory, 8);
  put(bytes, END_64_LOCATOR, 4);
  put(bytes, 0, 4);
  put(bytes, directory + zip->directory.length, 8);
  put(bytes, 1, 4);
}

static void put_ending(Zip *zip) {
  Buffer *bytes = &zip->due;
  const Entry *last = &zip->last;
  put(bytes, DESCRIPTOR, 4);
  put(bytes, last->checksum, 4);
  put(bytes, last->packed_size, is_large(last) ? 8 : 4);
  put(bytes, last->size, is_large(last) ? 8 : 4);
  uint64_t directory = last->packed_size + bytes->length;
  add_to_directory(zip, last);
  buffer_append(bytes, zip->directory.bytes, zip->directory.length);
  if (directory >= UINT32_MAX)
    put_end_64(zip, directory);
  put(bytes, END, 4);
  put(bytes, 0, 4);
  put(bytes, zip->count, 2);
  put(bytes, zip->count, 2);
  put(bytes, zip->directory.length, 4);
  put(bytes, narrow(directory), 4);
  put(bytes, 0, 2);
  zip->has_ended = true;
}

static Text take_text(Text *contents) {
  Text text = text_of(contents->bytes);
  *contents = text_after(*contents, text.length + 1);
  return text;
}

static uint32_t add_to_checksum(uint32_t checksum, Text text) {
  return text.length == 0 ? checksum
                          : (uint32_t)crc32_z(checksum, (const Bytef *)text.bytes, text.length);
}

static void *open_zip(const CodecSetup *setup) {
  Zip *zip = memory_zeroed(1, sizeof *zip);
  if (zip == NULL)
    return NULL;
  Text contents = setup->contents, name = take_text(&contents);
  for (; contents.length > 0; name = take_text(&contents)) {
    Text text = take_text(&contents);
    Entry entry = {name, false, add_to_checksum(0, text), 0, text.length, text.length};
    put_local_header(zip, &entry);
    buffer_append(&zip->due, text.bytes, text.length);
    add_to_directory(zip, &entry);
  }
  zip->last = (Entry){.name = name, .is_streamed = true};
  put_local_header(zip, &zip->last);
  return zip;
}

static void drop_deflater(Zip *zip) {
  if (zip->deflater != NULL)
    deflate_packer.close(zip->deflater);
  zip->deflater = NULL;
}

static CodecStatus give_due(Zip *zip, CodecStep *step) {
  size_t left = zip->due.length - zip->given, length = left < step->room ? left : step->room;
  memcpy(step->to, zip->due.bytes + zip->given, length);
  codec_advance(step, step->from.length, step->room - length);
  zip->given += length;
  return zip->has_ended && length == left ? CODEC_ENDED : CODEC_BUSY;
}

static CodecStatus pack(void *state, CodecStep *step, CodecGoal goal) {
  Zip *zip = state;
  if (zip->due.failed || zip->directory.failed)
    return CODEC_NO_MEMORY;
  if (zip->given < zip->due.length)
    return give_due(zip, step);
  if (zip->deflater == NULL && (zip->deflater = deflate_packer.open(NULL)) == NULL)
    return CODEC_NO_MEMORY;
  CodecStep before = *step;
  CodecStatus status =
      deflate_packer.step(zip->deflater, step, goal == CODEC_REST ? CODEC_FLUSH : goal);
  Text taken = {before.from.bytes, before.from.length - step->from.length};
  zip->last.checksum = add_to_checksum(zip->last.checksum, taken);
  zip->last.size += taken.length;
  zip->last.packed_size += before.room - step->room;
  if (status == CODEC_READY && goal == CODEC_REST)
    drop_deflater(zip);
  if (status != CODEC_ENDED)
    return status;
  put_ending(zip);
  return CODEC_BUSY;
}

static void close_zip(void *state) {
  Zip *zip = state;
  drop_deflater(zip);
  buffer_free(&zip->due);
  buffer_free(&zip->directory);
  memory_free(zip);
}

const StreamCodec zip_codec = {.name = "zip", .packer = {open_zip, pack, close_zip}};

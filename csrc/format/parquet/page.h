/* A page: read, unpacked and checked by any thread, into a form that any row can be taken from. */
#ifndef WEIR_FORMAT_PARQUET_PAGE_H
#define WEIR_FORMAT_PARQUET_PAGE_H

#include "base/workers.h"
#include "format/parquet/file.h"
#include "format/parquet/values.h"

typedef struct PageHeader {
  int type, encoding;
  int64_t offset; /* of what follows it */
  uint32_t size, packed_size, count;
  bool has_crc, is_packed;
  uint32_t crc;
  /* for the repetition and the definition levels: the encodings, or in version 2 the lengths */
  int64_t levels[2];
} PageHeader;

enum { PAGE_ROOMS = 6 };

/* A zeroed Page is empty, and one that has been used keeps its memory for the next. */
typedef struct Page {
  Job job;
  /* what to do */
  ParquetFile *file;
  const Branch *leaf;
  Compression compression;
  PageHeader header;
  /* the result, unless the problem has a code */
  Problem problem;
  const uint8_t *repetitions; /* NULL if the leaf has none */
  const uint8_t *definitions; /* NULL if all values are there */
  uint32_t value_count;
  Values values;
  Usual usual;
  const void *indices; /* in their place, those of the dictionary's entries; or NULL */
  size_t index_size;
  uint32_t greatest_index;
  const Value *entries; /* of a dictionary; nil where one makes a bad row */
  bool has_bad_entry;
  size_t longest_entry; /* in bytes */
  /* the owner's */
  const struct Page *dictionary;
  struct Page *next, *next_retired;
  uint64_t retired_at;
  bool is_submitted;
  /* private */
  Buffer rooms[PAGE_ROOMS];
  Arena arena;
} Page;

/* Reads the header at the chunk's offset, and moves that past the page. */
bool page_header_read(ParquetFile *file, Chunk *chunk, PageHeader *header, Buffer *room,
                      Problem *problem);

/* The function of its job. */
void page_load(Job *job);

void page_free(Page *page);

/* For page_values.c: padded room for so many bytes, or NULL with the page's problem. */
enum { ROOM_PACKED, ROOM_UNPACKED, ROOM_LEVELS, ROOM_NUMBERS, ROOM_MORE_NUMBERS, ROOM_VALUES };
char *page_room(Page *page, int room, uint64_t size);

/* Decodes `value_count` values, from padded bytes. */
bool page_decode_values(Page *page, Text bytes);

#endif

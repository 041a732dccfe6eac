#include "io/signature.h"

#define BYTES(literal)                                                                             \
  { (literal), sizeof(literal) - 1 }

enum { ANY = '?' };

static const struct {
  Text bytes;
  const char *format;
} SIGNATURES[] = {
    {BYTES("PAR1\x15"), "a Parquet file, which weir.parquet reads"},
    {BYTES("PK\x03\x04"),
     "a zip archive or an xlsx workbook, which takes a name that ends in .zip or .xlsx"},
    {BYTES("PK\x05\x06"), "a zip archive"},
    {BYTES("\x28\xB5\x2F\xFD"), "packed with zstd, which takes a name that ends in .zst"},
    {BYTES("\x1F\x8B\x08"), "packed with gzip, which takes a name that ends in .gz"},
    {BYTES("\xFD"
           "7zXZ\0"),
     "packed with xz, which takes a name that ends in .xz"},
    {BYTES("BZh?1AY&SY"), "packed with bzip2, which takes a name that ends in .bz2"},
    {BYTES("\x04\x22\x4D\x18"), "packed with lz4"},
    {BYTES("7z\xBC\xAF\x27\x1C"), "a 7z archive"},
    {BYTES("ARROW1\0"), "an Arrow file"},
    {BYTES("\xFF\xFF\xFF\xFF"), "an Arrow stream"},
    {BYTES("Obj\x01"), "an Avro file"},
    {BYTES("SQLite format 3\0"), "an SQLite database, which weir.sqlite reads"},
    {BYTES("\xD0\xCF\x11\xE0"), "an xls workbook, or another old Office file"},
    {BYTES("%PDF-?."), "a PDF file"},
};

Signature signature_of(Text start) {
  Signature found = {0};
  for (size_t i = 0; i < sizeof SIGNATURES / sizeof *SIGNATURES; i++) {
    Text wanted = SIGNATURES[i].bytes;
    size_t same = 0;
    while (same < start.length && same < wanted.length &&
           (wanted.bytes[same] == ANY || wanted.bytes[same] == start.bytes[same]))
      same++;
    if (same == wanted.length)
      return (Signature){.format = SIGNATURES[i].format};
    found.takes_more |= same == start.length;
  }
  return found;
}

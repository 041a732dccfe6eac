#include "base/utf8.h"

#include <stdbool.h>
#include <string.h>

size_t utf8_decode(const char *bytes, size_t length, uint32_t *point) {
  static const uint32_t least_of_width[] = {0, 0, 0x80, 0x800, 0x10000};
  uint32_t lead = (unsigned char)bytes[0];
  *point = lead;
  if (lead < 0x80)
    return 1;
  size_t width = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC0 || lead > 0xF4 || width > length)
    return 0;
  uint32_t sum = lead & (0x7FU >> width);
  for (size_t i = 1; i < width; i++) {
    uint32_t next = (unsigned char)bytes[i];
    if ((next & 0xC0) != 0x80)
      return 0;
    sum = sum << 6 | (next & 0x3F);
  }
  if (sum < least_of_width[width] || sum > 0x10FFFF || (sum >= 0xD800 && sum <= 0xDFFF))
    return 0;
  *point = sum;
  return width;
}

size_t utf8_encode(uint32_t point, char bytes[UTF8_MAX_WIDTH]) {
  static const unsigned char lead_of_width[] = {0, 0, 0xC0, 0xE0, 0xF0};
  size_t width = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
  for (size_t i = width - 1; i > 0; i--) {
    bytes[i] = (char)(0x80 | (point & 0x3F));
    point >>= 6;
  }
  bytes[0] = (char)(lead_of_width[width] | point);
  return width;
}

/* A quick test for the usual cell: ASCII of 4 to 16 bytes, which its two ends cover. */
static bool is_short_ascii(const char *bytes, size_t length) {
  uint64_t front = 0, back = 0;
  if (length >= 8 && length <= 16) {
    memcpy(&front, bytes, 8);
    memcpy(&back, bytes + length - 8, 8);
  } else if (length >= 4 && length < 8) {
    memcpy(&front, bytes, 4);
    memcpy(&back, bytes + length - 4, 4);
  } else {
    return false;
  }
  return ((front | back) & 0x8080808080808080U) == 0;
}

size_t utf8_valid_prefix(const char *bytes, size_t length) {
  if (is_short_ascii(bytes, length))
    return length;
  size_t at = 0;
  while (at < length) {
    uint64_t word = 0;
    if (length - at >= sizeof word) {
      memcpy(&word, bytes + at, sizeof word);
      if ((word & 0x8080808080808080U) == 0) {
        at += sizeof word;
        continue;
      }
    }
    uint32_t point = 0;
    size_t width = utf8_decode(bytes + at, length - at, &point);
    if (width == 0)
      break;
    at += width;
  }
  return at;
}

#include "format/json/scan.h"

#include "base/simd_vector.h"

static const char *scan_words(const char *at, const char *end) {
  for (; at < end; at += WORD_BYTES) {
    Word word = word_load(at);
    /* Subtracting sets the top bit of a byte that is too small; a borrow spoils only later ones. */
    Word marks = word | (word - WORD_OF(' ')) | ((word ^ WORD_OF('"')) - WORD_OF(1)) |
                 ((word ^ WORD_OF('\\')) - WORD_OF(1));
    marks &= WORD_OF(0x80);
    if (marks != 0)
      return at + word_first(marks);
  }
  return at;
}

#if SIMD_IS_BUILT
SIMD static const char *scan_vectors(const char *at, const char *end) {
  for (; at < end; at += sizeof(SimdWide)) {
    SimdWide bytes = simd_load_wide(at);
    /* The bytes are signed, so those outside ASCII are less than a space too. */
    unsigned first = simd_first_wide((bytes == '"') | (bytes == '\\') | (bytes < ' '));
    if (first < sizeof bytes)
      return at + first;
  }
  return at;
}
#endif

JsonStringScan *json_string_scan(void) {
#if SIMD_IS_BUILT
  if (simd_is_usable())
    return scan_vectors;
#endif
  return scan_words;
}

void json_place_advance(JsonPlace *place, Text text) {
  size_t passed = 0;
  for (size_t start = 0; start < text.length; start += WORD_BYTES) {
    Word word = word_load(text.bytes + start);
    for (Word ends = word_find(word, '\n') | word_find(word, '\r'); ends != 0; ends &= ends - 1) {
      size_t at = start + word_first(ends);
      if (at >= text.length)
        break;
      place->line += !(text.bytes[at] == '\n' && at == passed && place->after_cr);
      place->after_cr = text.bytes[at] == '\r';
      place->column = 0;
      passed = at + 1;
    }
  }
  place->column += (int64_t)(text.length - passed);
  place->after_cr &= passed == text.length;
}

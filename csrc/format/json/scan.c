#include "format/json/scan.h"

#include "base/simd.h"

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

#if SIMD_HAS_AVX2
SIMD_AVX2 static const char *scan_vectors(const char *at, const char *end) {
  for (; at < end; at += sizeof(__m256i)) {
    __m256i bytes = _mm256_loadu_si256((const void *)at);
    __m256i signs = _mm256_or_si256(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('"')),
                                    _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\')));
    /* The comparison is signed, so bytes outside ASCII are less than a space too. */
    __m256i unusual = _mm256_cmpgt_epi8(_mm256_set1_epi8(' '), bytes);
    unsigned marks = (unsigned)_mm256_movemask_epi8(_mm256_or_si256(signs, unusual));
    if (marks != 0)
      return at + __builtin_ctz(marks);
  }
  return at;
}
#endif

JsonStringScan *json_string_scan(void) {
#if SIMD_HAS_AVX2
  if (simd_use_avx2())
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

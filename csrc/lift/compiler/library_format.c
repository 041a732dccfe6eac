/* string.format: the format is taken apart here, and each lane only joins the pieces. */
#include "lift/compiler/emit.h"
#include "lift/compiler/library.h"
#include "lift/machine/format.h"

/* Translates the directive at the front of `*rest`, and moves past it. */
static Symbol format_one(Compiler *compiler, Text *rest, Symbol value) {
  Directive *directive = compiler_alloc(compiler, compiler->arena, sizeof *directive);
  Text whole = *rest;
  *rest = text_after(*rest, 1);
  if (!directive_read(rest, directive))
    compiler_refuse(compiler, "formats with %s", text_excerpt(whole).string);
  if (directive->conversion == 's')
    compiler_require(compiler, ASSUME_PLAIN_TOSTRING);
  if (directive->conversion == 's' && whole.length - rest->length == strlen("%s"))
    return symbol_is(value, TYPE_TEXT | TYPES_NUMBER) ? value : EMIT(compiler, OP_TO_STRING, value);
  return emit_op(compiler, (Op){OP_FORMAT, .count = 1, .data = directive}, &value);
}

Pack library_format(const Call *call) {
  Compiler *compiler = call->compiler;
  Symbol format = call_argument(call, 0);
  if (!symbol_is_known_as(format, TYPE_TEXT))
    compiler_refuse(compiler, "calls string.format with a computed format");
  Symbol *pieces = SCRATCH(compiler, Symbol, MOST_INPUTS);
  uint16_t count = 0;
  uint32_t used = 1;
  for (Text rest = value_as_text(format.known); rest.length > 0; count++) {
    const char *mark = memchr(rest.bytes, '%', rest.length);
    bool is_escape = mark == rest.bytes && rest.length > 1 && mark[1] == '%';
    size_t plain = is_escape ? 1 : mark == NULL ? rest.length : (size_t)(mark - rest.bytes);
    if (count == MOST_INPUTS)
      compiler_overflow(compiler);
    pieces[count] = plain > 0 ? symbol_known(value_text((Text){rest.bytes, plain}))
                              : format_one(compiler, &rest, call_argument(call, used++));
    rest = text_after(rest, plain + is_escape);
  }
  if (used > call->arguments.count && !pack_has_rest(&call->arguments))
    compiler_refuse(compiler, "gives string.format too few arguments");
  pack_need_count(compiler, &call->arguments, used, UINT32_MAX);
  if (count == 1 && symbol_is(pieces[0], TYPE_TEXT))
    return pack_of_one(compiler, pieces[0]);
  return pack_of_one(
      compiler, emit_op(compiler, (Op){OP_CONCAT, .count = count, .takes_text = true}, pieces));
}

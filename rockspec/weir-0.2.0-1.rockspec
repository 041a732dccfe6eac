rockspec_format = "3.0"
package = "weir"
version = "0.2.0-1"

-- `luarocks make` builds the checkout that it is run in. To build from a repository, name it here.
source = { url = "git+file://." }

description = {
  summary = "Lazy streams, pipes, tasks and live queries in plain Lua, with the hot loop in C",
  license = "MIT",
}

supported_platforms = { "linux" }

dependencies = { "lua >= 5.4, < 5.5", "luv >= 1.44", "argparse >= 0.7" }

external_dependencies = {
  LIBUV = { header = "uv.h", library = "uv" },
  SQLITE = { header = "sqlite3.h", library = "sqlite3" },
  XXHASH = { header = "xxhash.h" },
  ZLIB = { header = "zlib.h", library = "z" },
}

build = {
  type = "make",
  install_target = "install-module",
  install = { bin = { weir = "bin/weir" } },
  copy_directories = { "docs" },
  variables = {
    BUILD = "build/rock",
    CFLAGS = "$(CFLAGS)",
    LIBFLAG = "$(LIBFLAG)",
    LUA = "$(LUA)",
    LUA_CFLAGS = "-I$(LUA_INCDIR)",
    CPPFLAGS = "-I$(LIBUV_INCDIR) -I$(SQLITE_INCDIR) -I$(XXHASH_INCDIR) -I$(ZLIB_INCDIR)",
    LDFLAGS = "-L$(LIBUV_LIBDIR) -L$(SQLITE_LIBDIR) -L$(ZLIB_LIBDIR)",
    LUA_MODULE_DIR = "$(LUADIR)",
    C_MODULE_DIR = "$(LIBDIR)",
  },
}

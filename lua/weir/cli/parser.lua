-- The arguments of the command line.
local argparse = require "argparse"
local urls = require "weir.url"
local weir = require "weir"

local parser = {}

local EXAMPLES = [[
Examples:
   weir show orders.csv
   weir convert orders.csv orders.jsonl.gz
   weir convert answer.json users.csv --at data.users --flatten
   weir help group_by
   weir --stats run nightly.lua exports/
   weir -e 'weir.read("orders.csv"):top(3, { by = "price" })'
   weir       (on a terminal: the REPL)

Exit status: 0 on success, 1 on failure, 2 for wrong usage, 130 on Ctrl-C.]]

local FORMATS = { "csv", "tsv", "jsonl", "json", "parquet", "xlsx", "txt" }

---@param word string
---@return integer?
---@return string?
local function as_count(word)
  return word:find("^%d+$") and math.tointeger(tonumber(word)) or nil, ("'%s' is not a count"):format(word)
end

---@param word string
---@return string[]?
---@return string?
local function as_type(word)
  return word:find("=") and { word:match("^(.-)=(.*)$") } or nil, ("'%s' is not COLUMN=TYPE"):format(word)
end

---The complaint does not quote what may be a token.
---@param word string
---@return string[]?
---@return string?
local function as_header(word)
  return word:find(":") and { word:match("^(.-):[ \t]*(.*)$") } or nil, "a header must be NAME: VALUE"
end

---@param command any
---@return any
local function add_reading_options(command)
  command:argument("input", 'A file, a quoted glob, a URL, or "-" for standard input.')
  command:option("--from", "The input's format, if its name does not tell."):choices(FORMATS)
  command:option("--member", "The files to read of a .zip that holds several: a name or a quoted glob.")
  command:option("--sheet", "xlsx: the sheet, by name or position. If only the output is a workbook, its sheet.")
  command:option("--encoding", "The input's encoding, such as CP1252.")
  command:option("--separator", "CSV: the input's separator.")
  command:option("--skip", "CSV: lines to pass over."):convert(as_count)
  command:option("--decimal", "CSV: the input's decimal mark."):choices { ".", "," }
  command:option("--null", "CSV, xlsx: the text of a null cell. It can be repeated."):count("*")
  command:option("--quote", 'CSV: the quote, or "false" if quotes are plain text.')
  command:flag("--no-quote", "CSV: the same as --quote false.")
  command:option("--escape", "CSV: what makes text of a quote or a separator, such as a backslash.")
  command:flag("--trim", "CSV, xlsx: drop the spaces around cells.")
  command:flag("--no-trim", "CSV: keep them, whatever the header has."):target("trim"):action("store_false")
  command:option("--title", 'CSV: "false" takes no line for a title.'):choices { "true", "false" }
  command:flag("--no-title", "CSV: the same as --title false.")
  command:option("--skip-last", "CSV: rows of a footer to leave out."):convert(as_count)
  command:flag("--keep-blank", "CSV: rows of empty cells are rows.")
  command:flag("--nan", "JSON: read and write NaN and Infinity.")
  command:option("--at", "JSON: the dotted path of the array to read, as in data.items.")
  command:option("--zone", "The zone of times without an offset, as in Europe/Berlin. Times are written in it too.")
  command:flag("--flatten", "Turn nested values into columns with dotted names.")
  command:option("--columns", 'Keep these columns, in this order. To convert a pipe to CSV, "all" waits for every one.')
    :argname("<a,b,...>"):count("*")
  command:option("--types", "A column's type, as in qty=integer. It can be repeated.")
    :argname("<column=type>"):count("*"):convert(as_type)
  command:option("-H --http-header", "URL: a header to send. It can be repeated.")
    :argname("<name: value>"):count("*"):convert(as_header)
  command:option("--ca-file", "URL: the certificates to trust, in place of the system's.")
  command:option("--timeout", "URL: the milliseconds to wait without progress."):convert(as_count)
  return command
end

---@return any top
---@return table<string, any> commands
local function build()
  local top = argparse("weir", "Data pipelines in plain Lua, with the hot loop in C.", EXAMPLES)
  top:require_command(false):command_target("command"):usage_max_width(100):help_max_width(100)
  top:flag("--stats", "Print each stage's counts to standard error.")
  top:flag("--traceback", "Print a traceback with an error.")
  top:flag("-q --quiet", "Draw no progress bar, and show no log of Spark's.")
  top:flag("--version", "Print the version, and the optional parts."):action(function()
    local parts = {}
    for name in pairs(weir.features) do
      parts[#parts + 1] = name
    end
    table.sort(parts)
    print(("weir %s\nwith %s"):format(weir.version, table.concat(parts, ", ")))
    os.exit(0)
  end)
  top:option("-e", "Run Lua code with `weir` defined, and print what it returns."):target("code"):argname("<code>")

  local commands = {}
  local function add_command(name, description)
    commands[name] = top:command(name, description)
    return commands[name]
  end
  local run = add_command("run", "Run a Lua script, and then finish its tasks.")
  run:argument("job", "The script. What follows it is its own arguments.")
  local show = add_reading_options(add_command("show", "Print a file's first rows as a table."))
  show:option("-n --rows", "How many.", "20"):convert(as_count)
  show:flag("--tail", "Print the last rows instead; --tail 5 is short for --tail -n 5.")
  show:flag("-x --vertical", "Print a field a line.")
  add_reading_options(add_command("count", "Print how many rows a file has."))
  add_reading_options(add_command("describe", "Sum up each column of a file."))
  local convert = add_reading_options(add_command("convert", "Write a file in another format, changing no value."))
  convert:argument("output", 'A file, or "-" for standard output.')
  convert:option("--to", "The output's format, if its name does not tell."):choices(FORMATS)
  convert:option("--write-types", "How a column is written, as in at=timestamp or price=scaled:2. It can be repeated.")
    :argname("<column=type>"):count("*"):convert(as_type)
  convert:option("--checkpoint", "A file in which to save how far it is. The same command then goes on from there.")
    :argname("<path>")
  add_command("help", "Describe a command, a function or a method."):argument("name", "With none, list them."):args("?")
  add_command("repl", "Explore in an interactive session.")

  local spark = add_command("spark", "Run a job on Apache Spark.")
  spark:epilog("Arguments after -- go to spark-submit."):argument("job", "A script that returns the job.")
  spark:option("--input", "A quoted glob."):count(1)
  spark:option("--output", "A folder that does not exist yet."):count(1)
  spark:option("--master", 'Spark\'s master URL, or "none" to run in this process.')
  return top, commands
end

---@param command? string
---@return string? text What `--help` prints; nil if there is no such command.
function parser.help(command)
  local top, commands = build()
  local own = not command and top or commands[command]
  return own and own:get_help()
end

local READS_FILE = { show = true, count = true, describe = true, convert = true }

---Where weir's own arguments end: at `--`, or after the script of `run`.
---@param arguments string[]
---@return integer last
---@return integer first_of_rest
local function find_end(arguments)
  local command
  for i, word in ipairs(arguments) do
    local is_operand = not word:find("^%-.") and arguments[i - 1] ~= "-e"
    if word == "--" and not READS_FILE[command] then
      return i - 1, i + 1
    elseif is_operand and command == "run" then
      return i, i + 1
    end
    command = command or is_operand and word or nil
  end
  return #arguments, #arguments + 1
end

---Spells out `--tail 5`. As an option with a count that may be left out, it would take a file's name for one.
---@param words string[]
---@return string[]
local function expand_tail(words)
  for i, word in ipairs(words) do
    if word == "--" then
      break
    elseif word:find("^%-%-tail=") then
      words[i] = "--tail"
      table.insert(words, i + 1, "--rows=" .. word:match("=(.*)"))
    elseif word == "--tail" and (words[i + 1] or ""):find("^%d+$") then
      words[i + 1] = "--rows=" .. words[i + 1]
    end
  end
  return words
end

---@param arguments string[]
---@param is_interactive boolean
---@return table? options With `command` and `rest`.
---@return string? complaint
function parser.parse(arguments, is_interactive)
  local last, first_of_rest = find_end(arguments)
  local parsed, options = build():pparse(expand_tail(table.move(arguments, 1, last, 1, {})))
  if not parsed then
    return nil, (options:gsub("%a+://[^']*", urls.shown))
  elseif options.code and options.command then
    return nil, "-e cannot go with a command"
  end
  options.rest = table.move(arguments, first_of_rest, #arguments, 1, {})
  options.command = options.command or options.code and "code" or is_interactive and "repl"
  return options.command and options or nil, "a command is needed"
end

return parser

-- Telling URLs from paths, and naming them without their secrets.

local urls = {}

---@param value any
---@return boolean
function urls.is(value)
  return type(value) == "string" and value:find("^[Hh][Tt][Tt][Pp][Ss]?://") ~= nil
end

---A URL of any scheme without its user, password, query and fragment. Other text is left as it is.
---@param text string
---@return string
function urls.shown(text)
  local scheme, authority, path = text:match("^(%s*%a[%w+.-]*://)([^/?#]*)([^?#]*)")
  if not scheme then
    return text
  end
  local host = authority:match("^.*@(.*)") or authority
  -- What looks like a bad port may be a password, up to a slash that should have been escaped.
  return scheme .. (host:gsub("^%b[]", ""):find(":%d*%D") and "..." or host .. path)
end

---Whether it has a user or a query, but cannot be fetched. An error about such a file would show those.
---@param path string
---@return boolean
function urls.is_foreign(path)
  return not urls.is(path) and not path:find("^file:") and urls.shown(path) ~= path
end

---What a reader calls its file, and takes the ending from.
---@param path string
---@return string
function urls.name_of(path)
  return urls.is(path) and urls.shown(path) or path
end

return urls

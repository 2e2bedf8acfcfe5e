/* Lua builds strings of up to 5,000 pieces. Each concatenation makes a longer one than the last. */
#include "jobs.h"

#include <lauxlib.h>
#include <lualib.h>

static const char script[] = "local text\n"
                             "for i = 0, ... - 1 do\n"
                             "  if i % 5000 == 0 then text = '' end\n"
                             "  text = text .. string.format('item %6d,', i)\n"
                             "end\n"
                             "return text";

bool lua_job(gsv_arena *arena, struct work work, uint64_t *digest)
{
    lua_State *lua = arena ? start_lua(arena) : luaL_newstate();

    if (!lua)
        return false;
    if (!arena)
        luaL_openlibs(lua);

    bool finished = luaL_loadstring(lua, script) == LUA_OK;
    if (finished) {
        lua_pushinteger(lua, (lua_Integer)work.rounds);
        finished = lua_pcall(lua, 1, 1, 0) == LUA_OK;
    }
    if (finished)
        absorb_string(digest, lua_tostring(lua, -1));
    lua_close(lua);
    return finished;
}

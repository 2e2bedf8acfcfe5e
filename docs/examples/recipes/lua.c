#include "recipes.h"

#include <lua.h>
#include <lualib.h>

static int open_libraries(lua_State *lua)
{
    luaL_openlibs(lua);
    return 0;
}

lua_State *start_lua(gsv_arena *arena)
{
    lua_State *lua = lua_newstate(gsv_hook_lua, arena);

    if (!lua)
        return nullptr;
    /* Outside a protected call, Lua aborts when it runs out of memory. */
    lua_pushcfunction(lua, open_libraries);
    if (lua_pcall(lua, 0, 0, 0) == LUA_OK)
        return lua;
    lua_close(lua);
    return nullptr;
}

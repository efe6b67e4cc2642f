"""Lets the Rust tests drive an MCP server through the official client.

usage: mcp_bridge.py COMMAND...

Prints the server's tools. Then, for each line `[tool, arguments]` on standard input, prints the result.
"""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters


async def main(command: list[str]) -> None:
    server = StdioServerParameters(command=command[0], args=command[1:], env=dict(os.environ))
    async with Client(server) as client:
        print((await client.list_tools()).model_dump_json(by_alias=True), flush=True)
        while line := await asyncio.to_thread(sys.stdin.readline):
            tool, arguments = json.loads(line)
            print((await client.call_tool(tool, arguments)).model_dump_json(by_alias=True), flush=True)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))

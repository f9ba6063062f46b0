"""The analyst's tools over the Model Context Protocol, on standard input and output."""

import asyncio
import json
from typing import Any

from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from agent.external_client import Session, definitions
from agent.prompt import PROCEDURES, workspace_text
from base.errors import Refused
from tuban.project import Project

ASK = {
    "type": "object",
    "properties": {"question": {"type": "string"}, "chat": {"type": "string", "description": "To go on with a chat."}},
    "required": ["question"],
}


def serve(project: Project) -> None:
    session = Session(project._workspace)
    offered = [
        ("ask", "Ask Tuban's own analyst in one sentence, in Chinese or English.", ASK),
        ("describe_workspace", "The districts, layers and fields that the other tools can name.", {"type": "object"}),
    ]

    def call(name: str, arguments: dict[str, Any]) -> tuple[bool, dict[str, Any]]:
        try:
            if name == "ask":
                return True, project.ask(str(arguments.get("question", "")), chat=arguments.get("chat"))
            if name == "describe_workspace":
                return True, {"workspace": workspace_text(session.workspace)}
            return session.call(name, arguments)
        except Refused as refusal:
            return False, {"refused": str(refusal)}

    async def list_tools(_context: Any, _parameters: Any) -> types.ListToolsResult:
        tools = [
            types.Tool(name=name, description=text, input_schema=schema)
            for name, text, schema in offered + definitions()
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(_context: Any, asked: types.CallToolRequestParams) -> types.CallToolResult:
        worked, result = await asyncio.to_thread(call, asked.name, asked.arguments or {})
        text = types.TextContent(type="text", text=json.dumps(result, ensure_ascii=False))
        return types.CallToolResult(content=[text], structured_content=result, is_error=not worked)

    async def run() -> None:
        server = Server(
            "tuban", instructions="\n".join(PROCEDURES.values()), on_list_tools=list_tools, on_call_tool=call_tool
        )
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    asyncio.run(run())

"""What differs among the agents: their settings, their screens, and the names of their tools."""

import json
import re

from scripts.harness import MINUTEBOOK
from tests.real_agents.wire import Call

_CHILD_PROMPT = "[slow 12]"
_TITLE = {"title": "Through MCP"}
_MCP_SERVER = {"minutebook": {"command": MINUTEBOOK, "args": ["mcp"], "trust": True}}


def _write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=4) + "\n")


class Driver:
    name: str
    # Below `node_modules`, if npm doesn't put the right one on the PATH.
    program = None
    # What the screen shows once a prompt can be typed, and while a tool awaits approval.
    ready: str
    asks: str
    deny_key: str
    # What a refusal needs after that.
    confirm_keys = ()
    interrupt_keys = ("Escape",)
    # The flag that keeps a session in its terminal's own process.
    without_daemon = ""
    # Whether a hook comes before the first prompt.
    tells_of_opening = True

    def approve_hooks(self, desk):
        """Most agents just run them."""

    def prepare(self, home, project, model_url):
        """Write its settings, and return its environment."""
        raise NotImplementedError

    def calls(self, task):
        """The tool call for each verb's first step."""
        raise NotImplementedError

    def choose_call(self, task):
        return None if task.step else self.calls(task).get(task.verb)


class Claude(Driver):
    name = "claude"
    ready = r"for shortcuts|manual mode"
    asks = "Do you want to proceed"
    deny_key = "4"

    def prepare(self, home, project, model_url):
        key = "mock-key-not-a-secret-000000"
        state = {
            "hasCompletedOnboarding": True,
            "theme": "dark",
            "customApiKeyResponses": {"approved": [key[-20:]], "rejected": []},
            "projects": {str(project): {"hasTrustDialogAccepted": True}},
            "mcpServers": {"minutebook": {"type": "stdio", "command": MINUTEBOOK, "args": ["mcp"]}},
        }
        _write(home / ".claude.json", state)
        permissions = {"defaultMode": "default", "allow": ["mcp__minutebook"]}
        _write(home / ".claude/settings.json", {"permissions": permissions})
        quiet = {"DISABLE_AUTOUPDATER": "1", "DISABLE_TELEMETRY": "1"}
        return {"ANTHROPIC_BASE_URL": model_url, "ANTHROPIC_API_KEY": key, **quiet}

    def calls(self, task):
        child = {"description": "Child", "prompt": _CHILD_PROMPT, "subagent_type": "general-purpose"}
        return {
            "run": Call("Bash", {"command": task.argument, "description": "Run it", "timeout": 400_000}),
            "agent": Call("Agent", {**child, "run_in_background": False}),
            "background": Call("Agent", {**child, "run_in_background": True}),
            "mcp": Call(f"mcp__minutebook__{task.argument}", _TITLE),
        }


class Codex(Driver):
    name = "codex"
    ready = r"mock-model.*·|for shortcuts"
    asks = "Would you like to run"
    deny_key = "3"
    without_daemon = "--no-daemon"
    tells_of_opening = False

    def approve_hooks(self, desk):
        desk.sees("Hooks need review")
        desk.press("Down", "Enter")

    def prepare(self, home, project, model_url):
        settings = f"""
            model = "mock-model"
            model_provider = "mock"
            approval_policy = "on-request"
            sandbox_mode = "workspace-write"
            check_for_update_on_startup = false
            [model_providers.mock]
            name = "mock"
            base_url = "{model_url}/v1"
            env_key = "MOCK_KEY"
            wire_api = "responses"
            [projects."{project}"]
            trust_level = "trusted"
            [mcp_servers.minutebook]
            command = "{MINUTEBOOK}"
            args = ["mcp"]
            default_tools_approval_mode = "approve"
        """
        _write(home / ".codex/config.toml", settings)
        return {"MOCK_KEY": "mock"}

    def calls(self, task):
        escalated = {"sandbox_permissions": "require_escalated", "justification": "May I?"}
        return {
            "run": Call("exec_command", {"cmd": task.argument, **escalated}),
            "agent": Call("spawn_agent", {"message": _CHILD_PROMPT}, "multi_agent_v1"),
            "mcp": Call(task.argument, _TITLE, "mcp__minutebook"),
        }

    def choose_call(self, task):
        """Its tools return early, and the model has to ask for the rest."""
        if running := re.search(r"running with session ID (\d+)", task.result):
            return Call("write_stdin", {"session_id": int(running[1]), "chars": "", "yield_time_ms": 300_000})
        if task.step == 1 and (child := re.search(r'"agent_id":\s*"([^"]+)', task.result)):
            return Call("wait_agent", {"targets": [child[1]], "timeout_ms": 60_000}, "multi_agent_v1")
        return super().choose_call(task)


class Gemini(Driver):
    name = "gemini"
    ready = "Type your message"
    asks = "Allow execution"
    deny_key = "3"

    def prepare(self, home, project, model_url):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-flash"},
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            "mcpServers": _MCP_SERVER,
        }
        _write(home / ".gemini/settings.json", settings)
        _write(home / ".gemini/trustedFolders.json", {str(project): "TRUST_FOLDER"})
        return {"GEMINI_API_KEY": "mock", "GOOGLE_GEMINI_BASE_URL": model_url}

    def calls(self, task):
        return {
            "run": Call("run_shell_command", {"command": task.argument, "description": "Run it"}),
            "agent": Call("invoke_agent", {"agent_name": "generalist", "prompt": _CHILD_PROMPT}),
            "mcp": Call(f"mcp_minutebook_{task.argument}", _TITLE),
        }


class Qwen(Driver):
    name = "qwen"
    ready = "Type your message"
    asks = "Allow execution"
    deny_key = "4"

    def prepare(self, home, project, model_url):
        settings = {
            "$version": 4,
            "general": {"enableAutoUpdate": False, "preventSystemSleep": False},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "openai"}},
            "model": {"name": "mock-model"},
            "tools": {"approvalMode": "default"},
            "permissions": {"allow": ["Agent"]},
            "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
            "ui": {"enableFollowupSuggestions": False},
            "mcpServers": _MCP_SERVER,
        }
        _write(home / ".qwen/settings.json", settings)
        return {"OPENAI_API_KEY": "mock", "OPENAI_BASE_URL": f"{model_url}/v1", "OPENAI_MODEL": "mock-model"}

    def calls(self, task):
        shell = {
            "command": task.argument,
            "description": "Run it",
            "timeout": 400_000,
            "is_background": False,
        }
        child = {"description": "Child", "prompt": _CHILD_PROMPT, "subagent_type": "general-purpose"}
        return {
            "run": Call("run_shell_command", shell),
            "agent": Call("agent", {**child, "run_in_background": False}),
            "background": Call("agent", {**child, "run_in_background": True}),
            "mcp": Call(f"mcp__minutebook__{task.argument}", _TITLE),
        }


class Copilot(Driver):
    name = "copilot"
    ready = r"mock-model|\? help"
    asks = "Do you want to run"
    deny_key = "Escape"
    interrupt_keys = ("Escape", "Escape")
    tells_of_opening = False

    def prepare(self, home, project, model_url):
        _write(home / ".copilot/config.json", {"trustedFolders": [str(project)]})
        server = {"type": "local", "command": MINUTEBOOK, "args": ["mcp"], "tools": ["*"]}
        _write(home / ".copilot/mcp-config.json", {"mcpServers": {"minutebook": server}})
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{model_url}/v1",
            "COPILOT_MODEL": "mock-model",
        }

    def calls(self, task):
        child = {"name": "child", "description": "Child", "prompt": _CHILD_PROMPT, "agent_type": "task"}
        return {
            "run": Call("bash", {"command": task.argument, "description": "Run it", "initial_wait": 400}),
            "agent": Call("task", {**child, "mode": "sync"}),
            "background": Call("task", {**child, "mode": "background"}),
            "mcp": Call(f"minutebook-{task.argument}", _TITLE),
        }


class Pi(Driver):
    name = "pi"
    ready = "mock-model"
    asks = None
    tells_of_opening = False

    def prepare(self, home, project, model_url):
        provider = {"baseUrl": f"{model_url}/v1", "api": "openai-completions", "apiKey": "mock"}
        provider["models"] = [{"id": "mock-model"}]
        _write(home / ".pi/agent/models.json", {"providers": {"mock": provider}})
        _write(home / ".pi/agent/settings.json", {"defaultProvider": "mock", "defaultModel": "mock-model"})
        return {"PI_OFFLINE": "1"}

    def calls(self, task):
        return {"run": Call("bash", {"command": task.argument})}


class OpenCode(Driver):
    name = "opencode"
    program = "opencode-ai/bin/opencode.exe"
    ready = "ctrl.p commands|What's new in"
    asks = "Permission required"
    deny_key = "Escape"
    interrupt_keys = ("Escape", "Escape")
    tells_of_opening = False

    def prepare(self, home, project, model_url):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{model_url}/v1", "apiKey": "mock"},
            "models": {"mock-model": {}},
        }
        settings = {
            "provider": {"mock": provider},
            "model": "mock/mock-model",
            "autoupdate": False,
            "permission": {"bash": "ask"},
            "mcp": {"minutebook": {"type": "local", "command": [MINUTEBOOK, "mcp"]}},
        }
        _write(home / f".config/{self.name}/{self.name}.json", settings)
        return {f"{self.name.upper()}_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}

    def calls(self, task):
        child = {"description": "Child", "prompt": _CHILD_PROMPT, "subagent_type": "general"}
        return {
            "run": Call("bash", {"command": task.argument, "description": "Run it", "timeout": 400_000}),
            "agent": Call("task", child),
            "mcp": Call(f"minutebook_{task.argument}", _TITLE),
        }


class OpenCode2(OpenCode):
    program = "@opencode/cli/bin/opencode.exe"
    without_daemon = "--standalone"

    def calls(self, task):
        child = {"description": "Child", "prompt": _CHILD_PROMPT, "agent": "general"}
        return {
            "run": Call("shell", {"command": task.argument, "timeout": 400_000}),
            "agent": Call("subagent", child),
            "background": Call("subagent", {**child, "background": True}),
            "mcp": Call(
                "execute", {"code": f"return await tools.minutebook.{task.argument}({json.dumps(_TITLE)})"}
            ),
        }


class Kilo(OpenCode):
    name = "kilo"
    program = "@kilocode/cli-linux-x64/bin/kilo"
    confirm_keys = ("Enter",)


class Cline(Driver):
    name = "cline"
    program = "cline/bin/cline"
    ready = "mock-model"
    asks = None
    tells_of_opening = False

    def prepare(self, home, project, model_url):
        name = "openai-compatible"
        settings = {"provider": name, "apiKey": "mock", "model": "mock-model", "baseUrl": f"{model_url}/v1"}
        provider = {"settings": settings, "updatedAt": "2026-12-01T00:00:00.000Z", "tokenSource": "manual"}
        folder = home / ".cline/data/settings"
        _write(
            folder / "providers.json", {"version": 1, "lastUsedProvider": name, "providers": {name: provider}}
        )
        _write(
            folder / "cli-notices.json",
            {"shown": {f"cline-cli-{topic}": True for topic in ("cline-pass-intro", "desktop-launch")}},
        )
        return {"CLINE_NO_AUTO_UPDATE": "1"}

    def calls(self, task):
        return {
            "run": Call("run_commands", {"commands": [task.argument]}),
            "agent": Call("spawn_agent", {"systemPrompt": "Child", "task": _CHILD_PROMPT}),
        }


DRIVERS = {
    driver.__name__.lower(): driver()
    for driver in (Claude, Codex, Gemini, Qwen, Copilot, Pi, OpenCode, OpenCode2, Kilo, Cline)
}

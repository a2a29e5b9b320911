"""Setting up a scratch home folder so that each CLI talks to the scripted model, with a dummy key and few retries."""

import json
from collections.abc import Callable
from pathlib import Path

KEY = "dummy-key"
Setup = tuple[dict[str, str], dict[str, str]]  # environment variables, and files of the home folder


def _claude(url: str) -> Setup:
    quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CLAUDE_CODE_MAX_RETRIES": "0"}
    return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY, **quiet}, {}


def _codex(url: str) -> Setup:
    config = f"""\
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "CODEX_SCRIPTED_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""
    return {"CODEX_SCRIPTED_API_KEY": KEY}, {".codex/config.toml": config}


def _gemini(url: str) -> Setup:
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 1},
        "model": {"name": "gemini-2.5-pro"},
    }
    return {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url}, {".gemini/settings.json": json.dumps(settings)}


def _opencode(url: str) -> Setup:
    model = {
        "cost": {"input": 1, "output": 10},
        "limit": {"context": 200_000, "output": 4096},
        "modalities": {"input": ["text", "image", "pdf"], "output": ["text"]},
    }
    options = {"baseURL": f"{url}/v1", "apiKey": KEY}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": model}}
    config = {"model": "scripted/m", "enabled_providers": ["scripted"], "provider": {"scripted": provider}}
    switches = ("MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    env = {f"OPENCODE_DISABLE_{name}": "1" for name in switches} | {"npm_config_offline": "true"}
    return env, {".config/opencode/opencode.json": json.dumps(config)}


def _openclaw(url: str) -> Setup:
    models = [{"id": "m", "name": "m", "contextWindow": 200_000, "maxTokens": 4096}]
    provider = {"baseUrl": f"{url}/v1", "apiKey": KEY, "api": "openai-completions", "models": models}
    config = {
        "models": {"providers": {"scripted": provider}},
        "agents": {"defaults": {"model": {"primary": "scripted/m"}}},
        "plugins": {"enabled": False},
    }
    return {}, {".openclaw/openclaw.json": json.dumps(config)}


SETUPS: dict[str, Callable[[str], Setup]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "opencode": _opencode,
    "openclaw": _openclaw,
}


def prepare(cli: str, url: str, home: Path) -> dict[str, str]:
    """Writes the CLI's settings, never over existing ones, and returns the variables for a cleared environment."""
    env, files = SETUPS[cli](url)
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        with (home / name).open("x") as file:
            file.write(text)
    return {"HOME": str(home), **env}

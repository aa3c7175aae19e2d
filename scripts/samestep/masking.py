"""Keep credentials that ended up in a config, a URL or an error out of everything we print."""

import re
from typing import Any

MASK = "***"

# Whole words only: `max_tokens` and `tokenizer` are hyperparameters.
_SECRET_KEY = re.compile(
    r"(?:^|[._/ -])(?:api_?key|access_?key(?:_id)?|secret(?:_?key)?|private_?key|passw(?:or)?d|pwd"
    r"|credentials?|authorization|webhook(?:_url)?|(?:wandb|openai|anthropic|hf)_key)(?:$|[._/ -])"
    r"|(?:^|[._/ -])(?<!bos_)(?<!eos_)(?<!pad_)(?<!unk_)(?<!sep_)(?<!cls_)(?<!mask_)(?<!stop_)"
    r"(?<!per_)token$"
)
_URL_LOGIN = re.compile(r"(?<=://)[^/\s]{1,500}@")
_ASSIGNED = re.compile(
    r"((?:[?&;]|--?)[\w-]{0,30}(?:token|api[_-]?key|secret|password|signature|credential|sig)[= ]"
    r"|[?&]key=|\bBearer )[^&\s\"']+",
    re.IGNORECASE,
)
_KNOWN_SHAPE = re.compile(
    r"\b(?:hf_[A-Za-z0-9]{30,}|sk-[\w-]{20,}|gh[pousr]_[A-Za-z0-9]{30,}|AKIA[A-Z0-9]{16}"
    r"|xox[abp]-[\w-]{10,}|wandb_v1_\w{20,}|dapi[0-9a-f]{32})"
    r"|(?<=hooks\.slack\.com/services/)[\w/]+"
)


def mask_text(text: str) -> str:
    """Hide logins in URLs, secret query values and tokens of a well-known shape."""
    text = _URL_LOGIN.sub(f"{MASK}@", text)
    return _KNOWN_SHAPE.sub(MASK, _ASSIGNED.sub(rf"\g<1>{MASK}", text))


def mask_value(key: str, value: Any) -> Any:
    """A config value as it may be shown."""
    if isinstance(value, dict):
        return {name: mask_value(str(name), item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [mask_value(key, item) for item in value]
    if value is None or isinstance(value, bool) or value in ("", "None"):
        return value
    if _SECRET_KEY.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower()):
        return MASK
    return mask_text(value) if isinstance(value, str) else value

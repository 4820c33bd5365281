"""Chat templates for the libraries that have no renderer of their own. They are written for that of transformers."""

from collections.abc import Mapping

from transformers.utils.chat_template_utils import render_jinja_template

from inspector.model.chat import Chat, Rendering

_RESERVED = (
    "conversations",
    "messages",
    "tools",
    "chat_template",
    "add_generation_prompt",
    "return_assistant_tokens_mask",
)


def render_template(source: str, chat: Chat, variables: Mapping[str, str]) -> Rendering:
    """`variables` are those that the tokenizer supplies, such as bos_token."""
    # apply_chat_template drops null fields before it makes this same call.
    messages = [{key: value for key, value in message.items() if value is not None} for message in chat.messages]
    given = {key: value for key, value in {**variables, **chat.variables}.items() if key not in _RESERVED}
    has_mask = "endgeneration" in source and not chat.options.get("continue_final_message")
    [text], generated = render_jinja_template(
        [messages],
        chat.tools,
        chat_template=source,
        return_assistant_tokens_mask=has_mask,
        add_generation_prompt=chat.add_generation_prompt,
        **given | chat.options,
    )
    missing = [name for name in ("bos_token", "eos_token") if name in source and name not in given]
    return Rendering(text, generated=(generated[0] if generated else None) or None, missing_variables=missing)

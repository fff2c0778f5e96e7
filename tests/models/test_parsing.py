"""Round trips through real chat templates: what is written or sampled is read back as it was meant."""

import asyncio
import json
import re

import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import LlamaConfig, PreTrainedTokenizerFast

from fic.config.settings import Chat, Distil, Grading, WarmStart
from fic.conversation.users import Brief
from fic.core.records import Reply, user
from fic.data.built_in.generated import generate
from fic.data.tasks import TaskItem
from fic.families import Families
from fic.methods.distil import Distillation
from fic.methods.warm_start import WarmStartSft
from fic.models.renderer import Renderer
from fic.models.source import ModelFiles
from tests.support import DATA, Scripted, data

CHAT = [user("Hello"), Reply("Hi").message(), user("Go on")]
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "weather",
            "description": "?",
            "parameters": {"type": "object", "properties": {"days": {"type": "integer", "description": "?"}}},
        },
    }
]
CALL = {"name": "weather", "arguments": '{"days": 3}'}

LEADS = {
    "gptoss": "<|channel|>final<|message|>",
    "nemotron_3_nano": "</think>",
    "olmo3_think": "</think>",
    "qwen3": "<think>\n\n</think>\n\n",
    "qwen3_5_think": "\n</think>\n\n",
    "qwen3_thinking_2507": "\n</think>\n\n",
    "mistral": " ",
}
"""What comes before a written text. In every other template, nothing does."""

REASONED = {
    "gemma4": "<|channel>thought\nmaybe 7\n<channel|>It is 9.",
    "gptoss": "<|channel|>analysis<|message|>maybe 7<|end|>"
    "<|start|>assistant<|channel|>final<|message|>It is 9.",
    "mistral_medium_3_5": "[THINK]maybe 7[/THINK]It is 9.",
    "nemotron_3_nano": "maybe 7\n</think>\nIt is 9.",
    "olmo3_think": "maybe 7</think>\n\nIt is 9.",
    "qwen3": "<think>\nmaybe 7\n</think>\n\nIt is 9.",
    "qwen3_5_think": "maybe 7\n</think>\n\nIt is 9.",
    "qwen3_thinking_2507": "maybe 7\n</think>\n\nIt is 9.",
}

XML_CALLS = {
    "start_anchor": "<|im_start|>assistant\n",
    "fields": {
        "reasoning_content": {"open": "<think>", "close": "</think>", "content": "text"},
        "tool_calls": {
            "open_pattern": r"\s*<tool_call>\s*<function=(?P<name>\w+)>",
            "close_pattern": r"</function>\s*</tool_call>",
            "repeats": True,
            "content": "xml-inline",
            "content_args": {"tag_pattern": r"<parameter=(?P<key>\w+)>\s*(?P<value>.*?)\s*</parameter>"},
            "transform": {"function": {"name": "{name}", "arguments": "{content}"}},
        },
        "content": {"close": "<|im_end|>", "content": "text"},
    },
}
MISTRAL_CALLS = {
    "start_anchor": "[/INST]",
    "fields": {
        "thinking": {"open": "[THINK]", "close": "[/THINK]", "content": "text"},
        "tool_calls": {
            "open_pattern": r"\[TOOL_CALLS\](?P<name>\w+)\[ARGS\]",
            "close": "</s>",
            "repeats": True,
            "content": "json",
            "transform": {"function": {"name": "{name}", "arguments": "{content}"}},
        },
        "content": {"close": "</s>", "content": "text"},
    },
}


@pytest.fixture
def renderer_for(tmp_path):
    """On a tokenizer of bytes, with the template's marks as special tokens and two newlines as one token."""

    def make(name, response_template=None):
        template = data(f"templates/{name}.jinja").read_text()
        pieces = [*sorted(pre_tokenizers.ByteLevel.alphabet()), "ĊĊ"]
        pairs = Tokenizer(models.BPE({piece: i for i, piece in enumerate(pieces)}, [("Ċ", "Ċ")]))
        pairs.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
        pairs.decoder = decoders.ByteLevel()
        marks = re.findall(r"<\|\w+\|?>|<\w+\|>|<\w+_of_\w+>|\[/?[A-Z_]{4,}\]", template)
        tokenizer = PreTrainedTokenizerFast(
            tokenizer_object=pairs,
            chat_template=template,
            response_template=response_template,
            bos_token="<s>",
            eos_token="</s>",
            extra_special_tokens=sorted(set(marks)),
        )
        tokenizer.add_tokens(["<think>", "</think>"])
        tokenizer.save_pretrained(tmp_path)
        LlamaConfig(eos_token_id=tokenizer.eos_token_id, max_position_embeddings=8192).save_pretrained(
            tmp_path
        )
        return Renderer(ModelFiles(name, tmp_path), Chat())

    return make


def sampled(renderer, text, messages=CHAT, tools=(), cut=False):
    ids = renderer.tokenizer.encode(text, add_special_tokens=False)
    return renderer.read(renderer.prompt(messages, tools), ids + [renderer.end_of_turn] * (not cut), tools)


@pytest.mark.parametrize("name", sorted({*LEADS, *(path.stem for path in DATA.glob("templates/*.jinja"))}))
def test_a_written_reply_has_the_templates_form_and_is_read_back(renderer_for, name):
    renderer = renderer_for(name)
    written = renderer.written(CHAT, "Which town?")
    assert written.prompt_ids == renderer.prompt(CHAT)
    assert renderer.tokenizer.decode(written.reply_ids[:-1]) == LEADS.get(name, "") + "Which town?"
    read = renderer.read(written.prompt_ids, written.reply_ids)
    assert (read.text.strip(), read.reasoning, read.stop) == ("Which town?", "", "stop")


@pytest.mark.parametrize(
    ("name", "response_template"),
    [
        *((name, None) for name in REASONED),
        ("qwen3_5_think", XML_CALLS),
        ("mistral_medium_3_5", MISTRAL_CALLS),
        ("gemma4", XML_CALLS),  # made for another chat template
    ],
)
def test_no_reasoning_is_graded_wherever_a_reply_is_cut(renderer_for, name, response_template):
    renderer = renderer_for(name, response_template)
    whole = sampled(renderer, REASONED[name])
    assert (whole.reasoning, whole.text) == ("maybe 7", "It is 9.")
    for count in range(len(whole.reply_ids)):
        assert "It is 9.".startswith(renderer.read(whole.prompt_ids, whole.reply_ids[:count]).text)
    after_silence = renderer.prompt([*CHAT, Reply("").message(), user("And then?")])
    assert "And then?" in renderer.tokenizer.decode(after_silence)


@pytest.mark.parametrize(
    ("name", "response_template"),
    [
        ("qwen3_5_nothink", XML_CALLS),
        ("mistral_medium_3_5", MISTRAL_CALLS),
        ("gptoss", None),
        ("qwen3", None),
    ],
)
def test_a_call_is_read_back_as_the_template_writes_it(renderer_for, name, response_template):
    renderer = renderer_for(name, response_template)
    tokenizer, call = renderer.tokenizer, {"function": CALL | {"arguments": json.loads(CALL["arguments"])}}
    chat = [*CHAT, {"role": "assistant", "content": "", "tool_calls": [call]}]
    rendered = tokenizer.apply_chat_template(chat, tools=TOOLS, tokenize=False)
    after_user = tokenizer.decode(renderer.prompt(CHAT, TOOLS)).partition("Go on")[2]
    text = re.sub(r"(<\|\w+\|>|</s>)\s*$", "", rendered.partition("Go on" + after_user)[2])
    reply = sampled(renderer, text, tools=TOOLS)
    assert (reply.text, [call["function"] for call in reply.tool_calls]) == ("", [CALL])
    unasked = sampled(renderer, text)
    assert "weather" in unasked.text and not unasked.tool_calls


def test_a_broken_call_stays_text_without_its_reasoning(renderer_for):
    renderer = renderer_for("mistral_medium_3_5", MISTRAL_CALLS)
    reply = sampled(renderer, '[THINK]maybe 7[/THINK][TOOL_CALLS]weather[ARGS]{"da', tools=TOOLS, cut=True)
    assert (reply.reasoning, reply.text, reply.tool_calls) == ("maybe 7", 'weather{"da', [])


def test_gpt_oss_may_name_the_tool_after_the_channel(renderer_for):
    final = {"open": "<|channel|>final<|message|>", "close": "<|return|>", "content": "text"}
    renderer = renderer_for("gptoss", {"start_anchor": "<|start|>assistant", "fields": {"content": final}})
    text = '<|channel|>commentary to=functions.weather <|constrain|>json<|message|>{"days": 3}'
    assert [call["function"] for call in sampled(renderer, text, tools=TOOLS).tool_calls] == [CALL]


@pytest.mark.parametrize(
    ("name", "answer", "before", "token"),
    [
        ("llama3_1", "It is 9.", "", "W"),
        ("qwen3", REASONED["qwen3"], "<think>", "\n\n"),
        ("qwen3", LEADS["qwen3"] + "It is 9.", LEADS["qwen3"], "W"),
        ("olmo3_think", REASONED["olmo3_think"], "", "</think>"),
        ("gptoss", REASONED["gptoss"], "<|channel|>", "f"),
    ],
)
def test_the_choice_is_the_token_where_asking_and_answering_part(renderer_for, name, answer, before, token):
    renderer, brief = renderer_for(name), Brief(generate("train")[0], Families(Grading())["facts"])
    model = Scripted(lambda messages: sampled(renderer, answer, messages))
    model.renderer, decode = renderer, renderer.tokenizer.decode
    warm_start = WarmStartSft([brief], WarmStart(questions="templates"), 0, vary=False)
    warm = asyncio.run(warm_start.rollout(brief, model, model, 1))
    item = TaskItem(brief.task, brief, views=["sharded"])
    distillation = Distillation([item], Distil(), 0)
    distillation.prepare([warm])
    for rollout in warm, asyncio.run(distillation.rollout(item, model, model, 0)):
        choices = [e for e in rollout.examples if e.term.startswith("chooses")]
        assert {e.avoid for e in choices} == {False, True}
        assert {decode(e.reply) for e in choices} == {token}
        first = renderer.prompt(rollout.messages[: [m["role"] for m in rollout.messages].index("assistant")])
        assert decode(choices[0].prompt) == decode(first) + before

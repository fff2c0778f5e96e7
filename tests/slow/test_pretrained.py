"""The fast paths on a real model with its real template."""

import asyncio

import pytest
import torch
from transformers import AutoTokenizer

from fic.config.settings import Grading
from fic.conversation.loop import each, play
from fic.conversation.users import Brief
from fic.conversation.views import episode
from fic.core.records import Sampling
from fic.data.built_in.generated import generate
from fic.families import Families
from tests import tiny as models

pytestmark = pytest.mark.slow
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_whole_conversations_are_those_of_stock_transformers():
    engine, family = models.engine(MODEL, product="auto"), Families(Grading())["facts"]
    episodes = [episode(Brief(task, family), "sharded") for task in generate("dev")[:3]]
    transcripts = asyncio.run(each(lambda e: play(e, engine, Sampling(0, max_tokens=12), 0), episodes))
    stock, tokenizer = models.stock(MODEL), AutoTokenizer.from_pretrained(MODEL)
    for transcript in transcripts:
        for turn, exchange in enumerate(transcript.exchanges):
            history = transcript.messages()[: 2 * turn + 1]
            prompt = tokenizer.apply_chat_template(history, add_generation_prompt=True, return_dict=False)
            with torch.no_grad():
                logits = stock(torch.tensor([prompt + exchange.reply.reply_ids])).logits[0]
            assert prompt == exchange.reply.prompt_ids
            assert logits[len(prompt) - 1 : -1].argmax(-1).tolist() == exchange.reply.reply_ids

"""The models that a run names, by their spelling: checked at once, loaded on first use."""

from collections.abc import Sequence
from functools import cached_property

from fic.core.protocols import Model
from fic.core.records import Message, Reply, Sampling, Tool
from fic.core.settings import Chat, Compute
from fic.models.served import Served, is_served


class Local:
    """A frozen model on this machine."""

    def __init__(self, name: str, chat: Chat, compute: Compute) -> None:
        from fic.models.renderer import Renderer
        from fic.models.source import locate

        self.name, self.files, self.compute = name, locate(name), compute
        self.renderer = Renderer(self.files, chat)

    @cached_property
    def engine(self) -> Model:
        from fic.models.weights import open_engine

        return open_engine(self.files, self.renderer, self.compute)

    def unload(self) -> None:
        self.__dict__.pop("engine", None)

    async def reply(
        self, messages: Sequence[Message], sampling: Sampling, seed: int, tools: Sequence[Tool] = ()
    ) -> Reply:
        return await self.engine.reply(messages, sampling, seed, tools)


class Roles:
    """One model for each name, however many roles it plays."""

    def __init__(self, chat: Chat, compute: Compute) -> None:
        self.chat, self.compute = chat, compute
        self.models: dict[str, Local | Served] = {}

    def __getitem__(self, name: str) -> Local | Served:
        if name not in self.models:
            self.models[name] = (
                Served(name, self.compute, self.chat)
                if is_served(name)
                else Local(name, self.chat, self.compute)
            )
        return self.models[name]

    def get(self, name: str | None) -> Model | None:
        return self[name] if name else None

    def local(self) -> list[Local]:
        return [model for model in self.models.values() if isinstance(model, Local)]

    def unload(self) -> None:
        for model in self.local():
            model.unload()

    async def aclose(self) -> None:
        for model in self.models.values():
            if isinstance(model, Served):
                await model.aclose()

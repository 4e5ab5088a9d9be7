"""This module holds the models that a profile names, and checks that they can be used.

A model is checked only once the build is known to need it, and then before any long or paid work. So a mistake shows
at the start, while a build whose calls are all cached needs no key, server or GPU, nor a model that still exists.
"""

from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial

from mtqa.context.worker_models import check_on_worker
from mtqa.engine import keys
from mtqa.engine.cluster import Cluster
from mtqa.engine.structured import strict_schema
from mtqa.providers.batch_api import BatchApi
from mtqa.providers.chat_bodies import AUDIO_PREPARATION
from mtqa.providers.local import LocalCaptioner, local_model
from mtqa.providers.served import ServedModel, served_model
from mtqa.questions.instructions import instructions
from mtqa.questions.response_schemas import judge_reply, track_reply, writer_reply
from mtqa.schemas.calls import Template
from mtqa.schemas.profile import AudioChat, Chat, LocalCaptioning, Profile, role
from mtqa.schemas.retrieval import QueryReply
from mtqa.store import cache
from mtqa.store.database import Connection

REPLIES = {"track_qa": track_reply, "compare": writer_reply, "judge": judge_reply}


def server_change_warnings(connection: Connection, stage: str, model: ServedModel) -> list[str]:
    """Return a warning if a stage's last replies from this model came from another server, and else nothing."""
    before = cache.last_provider(connection, stage, model.settings.model)
    if before in (None, model.provider):
        return []
    return [
        f"Warning: this workspace's replies are from {before}, so every call to {model.provider} will be "
        "billed again. If you did not intend this, press Ctrl-C and correct OPENAI_BASE_URL. "
        f'If the server moved, set provider = "{before}" in the profile.'
    ]


class Models:
    """This class holds the model of each stage of a build, whether it runs on a server or on this machine."""

    def __init__(
        self,
        profile: Profile,
        prompts: dict[str, str],
        cluster: Cluster | None,
        is_batch: bool,
        is_dry: bool,
        recipe: str,
        warn: Callable[[Iterable[str]], None],
    ) -> None:
        self._warn, self._spec = warn, profile.question_spec
        self.prompts, self._cluster, self._is_batch = prompts, cluster, is_batch
        self.makers = profile.makers_of(recipe)
        self.chat = {stage: served_model(maker) for stage, maker in self.makers.items() if isinstance(maker, Chat)}
        own = self.makers.get("caption")
        self.captioner: LocalCaptioner | None = local_model(own) if isinstance(own, LocalCaptioning) else None
        self._checked = set(self.makers if is_dry else ())  # A dry run needs no model.
        for model in self.chat.values() if is_dry else ():
            warn(model.known_warnings())

    def template(self, stage: str) -> Template:
        """Return what all of a stage's requests to a server share: model, parameters, prompt and reply schema."""
        model = self.chat[stage]
        if isinstance(model.settings, AudioChat):
            return model.template(self.prompts[stage], audio=AUDIO_PREPARATION)
        kind = role(stage)
        reply = REPLIES[kind](self._spec) if kind in REPLIES else QueryReply
        return model.template(instructions(self.prompts, kind, self._spec), strict_schema(reply))

    def describe_servers(self, connection: Connection) -> list[str]:
        """Return lines that name each model and its server, and warn if the cached replies came from another server.

        That can happen by accident, as when a new shell has lost OPENAI_BASE_URL.
        """
        makers = dict.fromkeys(model.maker for model in self.chat.values())
        lines = [f"Models: {', '.join(makers)}"] if makers else []
        for stage, model in self.chat.items():
            if not self._has_replies(connection, stage):
                lines += server_change_warnings(connection, stage, model)
        return list(dict.fromkeys(lines))

    def check_unused(self, connection: Connection, needs_captions: bool) -> None:
        """Check the models of the stages that have no stored reply, and so will certainly make calls."""
        unused = [s for s in self.chat if not self._has_replies(connection, s)]
        if self.captioner and not cache.has_replies_from(connection, self.captioner.provider):
            unused.append("caption")
        self._check(stage for stage in unused if needs_captions or stage != "caption")

    def check_all(self, needs_captions: bool) -> None:
        self._check(stage for stage in self.makers if needs_captions or stage != "caption")

    def check_from(self, stage: str) -> None:
        """Check that the models of this stage and all later ones are usable, as its new output will reach them."""
        stages = list(self.makers)
        self._check(stages[stages.index(stage) :])

    def _has_replies(self, connection: Connection, stage: str) -> bool:
        return cache.has_replies(connection, keys.template_id(self.template(stage)))

    def _check(self, stages: Iterable[str]) -> None:
        todo = [stage for stage in stages if stage not in self._checked]
        # Servers are checked first because they answer at once. A model that several stages use is checked once.
        for model in {self.chat[s].settings.model_dump_json(): self.chat[s] for s in todo if s in self.chat}.values():
            self._warn(model.check())
        batched = {self.chat[s].provider: self.chat[s] for s in todo if s in self.chat and s != "caption"}
        for model in batched.values() if self._is_batch else ():
            with closing(BatchApi(model)) as api:
                api.check()
        if self.captioner and "caption" in todo:
            if self._cluster:
                self._cluster.on_each_worker(partial(check_on_worker, partial(local_model, self.captioner.settings)))
            else:
                self.captioner.check()
        self._checked.update(todo)

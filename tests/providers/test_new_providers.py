"""A provider that a developer adds never gets the cached replies of another model or server."""

import pytest

from mtqa.engine.keys import template_id
from mtqa.errors import InputError
from mtqa.providers.flamingo import MusicFlamingo
from mtqa.providers.served import ServedModel
from mtqa.schemas.profile import Chat, LocalCaptioning


class Served(ServedModel):
    connect = None


def test_local_providers_of_one_checkpoint_have_different_keys():
    models = [MusicFlamingo(LocalCaptioning(maker=maker, model="base")) for maker in ("flamingo", "alpha", "beta")]
    assert len({template_id(model.template("Describe.", "")) for model in models}) == 3


def test_a_served_provider_has_different_keys_on_different_servers_and_needs_one():
    models = [Served(Chat(maker="openai", model="m", base_url=f"http://127.0.0.1:{port}/v1")) for port in (1, 2)]
    assert len({template_id(model.template("Judge.")) for model in models}) == 2
    with pytest.raises(InputError, match="base_url"):
        Served(Chat(maker="openai", model="m"))

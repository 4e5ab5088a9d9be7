from types import SimpleNamespace

import pytest

import mtqa
from tests.pins import store
from tests.pins.common import standing_in
from tests.pins.user import EXACT_STEPS, LOCAL_STEPS, STEPS, User, needs_one_repair


@pytest.fixture(scope="session")
def new(tmp_path_factory):
    """A workspace that today's code has made from nothing. `steps` tells what each command paid for."""
    user = User(tmp_path_factory.mktemp("new").resolve())
    with standing_in() as server:
        server.script = needs_one_repair
        steps = {step: user.paid_for(step, server) for step in EXACT_STEPS}
    return SimpleNamespace(user=user, server=server, steps=steps)


@pytest.fixture(scope="session")
def upgraded(tmp_path_factory):
    """The release's workspace, after today's code has run each of its commands again. `steps` tells what each did."""
    user, steps = User(tmp_path_factory.mktemp("upgraded").resolve()), {}
    store.restore(user)
    assert user.sql("SELECT max(format) FROM migrations") == [[4]]
    with standing_in() as server:
        status = mtqa.status(user.workspace)
        for step in (*STEPS, *LOCAL_STEPS):
            if step != "review":
                steps[step] = user.paid_for(step, server) | {"used": user.keys_used_last()}
            if step == "build":
                checked = mtqa.check(workspace=user.workspace)
        counts = server.take_counts()
    return SimpleNamespace(
        user=user,
        status=status,
        steps=steps,
        counts=counts,
        checked=checked,
        exported=user.exported(),
        people=store.peoples_work(user),
    )

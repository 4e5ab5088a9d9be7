"""What live calls, batches and dry runs share: which items still need a call, what it says and what it can cost."""

from collections.abc import Callable, Iterable

from mtqa.engine.ledger import Ask, History, Ledger
from mtqa.engine.meter import most_usage, request_bytes
from mtqa.providers.chat import ChatModel
from mtqa.providers.chat_bodies import reply_text
from mtqa.schemas.calls import BadReplyError, CallError, Message

BYTES_PER_TOKEN = 4  # of English, by OpenAI's rule of thumb

Asks = Callable[[], Iterable[Ask]]  # gives a stage's items afresh, since all of them at once would fill the memory


class Inquiry:
    """One stage's questions to one chat model. `before_paying` must run before the first call."""

    def __init__(self, ledger: Ledger, model: ChatModel, repair_prompt: str, before_paying: Callable[[], None]) -> None:
        self.ledger, self.model, self.before_paying = ledger, model, before_paying
        self.run = ledger.stage.run
        self.fixed_bytes = len(ledger.template.model_dump_json().encode())
        self._repair_prompt = repair_prompt
        self._forgiven: dict[str, int] = {}  # bad replies of earlier runs, under --retry-failed

    def history(self, key: str, ask: Ask) -> History:
        history = self.ledger.history(key, ask)
        if self.run.retry_failed and not history.answer:
            forgiven = self._forgiven.setdefault(key, len(history.faults) if self.is_capped(history) else 0)
            del history.faults[:forgiven]
        return history

    def is_capped(self, history: History) -> bool:
        return len(history.faults) >= self.model.settings.max_attempts

    def messages(self, ask: Ask, history: History) -> list[Message]:
        """With the last reply and what is wrong with it. One that was refused, cut off or empty is just asked again."""
        messages = [{"role": "user", "content": ask.content}]
        if not history.faults:
            return messages
        response, fault = history.faults[-1]
        try:
            text = reply_text(response)
        except BadReplyError:
            return messages
        reason = self._repair_prompt.replace("{reason}", str(fault))
        return [*messages, {"role": "assistant", "content": text}, {"role": "user", "content": reason}]

    def input_tokens(self, messages: list[Message]) -> float:
        """Roughly."""
        return (self.fixed_bytes + sum(len(message["content"]) for message in messages)) / BYTES_PER_TOKEN

    def most_usd(self, ask: Ask, messages: list[Message], is_batch: bool = False) -> float:
        """What a budget must have left for the call. Without a budget, nothing."""
        if self.run.meter.budget is None:
            return 0
        assert self.ledger.price  # or the budget was refused
        usage = most_usage(self.fixed_bytes + request_bytes(messages), ask.audio_seconds, self.model.most_output_tokens)
        return max(self.ledger.price.of(usage, is_batch) or 0, self.run.meter.dearest[self.ledger.template.model])


def gave_up(history: History) -> str:
    return f"no usable reply in {len(history.faults)} attempts (--retry-failed asks again): {history.faults[-1][1]}"


def unanswered(error: CallError) -> str:
    return f"no reply, so the next build tries again: {error}"

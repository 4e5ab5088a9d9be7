"""This module defines the errors that a user can act on. The command line prints them without a traceback."""


class MtqaError(Exception):
    """This is the base of mtqa's errors. Its message names the cause and what to do next."""

    exit_status = 1


class InputError(MtqaError):
    """An argument, a file or the set-up is wrong."""

    exit_status = 2


class BusyError(InputError):
    """A build or another connection is using the workspace."""


class StoppedError(MtqaError):
    """The run ended early. All finished work is stored, and running the same command again resumes it."""


class BudgetError(StoppedError):
    """The next call might have cost more than the budget has left."""


class AlignmentError(StoppedError):
    """The profile requires the judge to agree with people, and the ratings do not show that yet.

    Only the sample of pairs that people are asked to rate was judged.
    """


class ItemError(MtqaError):
    """One item, such as a file or a pair, cannot be used, and the run goes on.

    The message gives the cause; the caller adds the item's name.
    """

    def __init__(self, message: str, is_lasting: bool = True) -> None:
        super().__init__(message)
        self.is_lasting = is_lasting  # the same input will fail again, so the error can be cached


class AudioError(ItemError):
    """A file is unreadable, silent or too short."""

"""These stages have the profile's ears listen: to each track before it is captioned, and to each judged pair."""

from mtqa.checks.ears import ears_of, record_observations, record_reviews
from mtqa.context.build import Build
from mtqa.tasks.stage import stage_task


@stage_task
def require_ears(build: Build) -> None:
    """Stop the build, before any long or paid work, if one of the profile's ears cannot be used."""
    for check, settings in ears_of(build.profile):
        if check.require_usable:
            check.require_usable(build, settings)


@stage_task
def listen_to_tracks(build: Build) -> None:
    """Find each track's voice, language, instruments and style, with the profile's ears and the library's labels."""
    record_observations(build)


@stage_task
def listen_to_pairs(build: Build) -> None:
    """Have the ears that take questions, such as a listening judge, check the answers against the audio."""
    record_reviews(build)

"""This module recognises replies in which a model says that it has not heard the audio.

The object of the verb decides: "I can't hear any audio" is a refusal, and "I can't hear any vocals" is an answer.
"""

import re

OPENING_CHARACTERS = 400  # a refusal comes first; later on, such words are about the music

_CANNOT = (
    r"(?:can(?:no|')t|can not|could(?: no|n')t|(?:unable|not able|not equipped|not designed) to|not capable of"
    r"|(?:(?:do(?: no|n')t|never) have|lack) the (?:\w*ability|means|capacity) to|have no way (?:to|of))"
)
_WHICH = r"(?:(?:any|the|this|these|that|those|your|either|both|an?|two|actual|attached|provided|uploaded) ){0,3}"
_FILES = r"(?:files?|clips?|tracks?|songs?|recordings?)"
_AUDIO = rf"(?:(?:audio|music|sound)(?: (?:{_FILES}|content|input|data))?|{_FILES})"
_PHRASE_END = (
    r"(?= ?[.,;:!\u2014\u2013]| ?\n| ?\Z| (?:so|but|and|or|because|directly|myself|here|yet|at all|right now|you"
    r"|that you|attached|provided|to (?:your|this)|in (?:this|your|the) (?:chat|conversation|message))\b)"
)
# After "audio" or "files", any of these ends the phrase too. "No sound from the drums" is about the music.
_ANY_AUDIO = (
    rf"(?:audio(?: (?:{_FILES}|content|input|data))?|files?) "
    r"(?:as|at|from|like|in|on|with|without|since|for|due|such|through|that|which|unless|currently|\w+ly)\b"
)
_USE = r"(?:listen(?:ing)? to|hear(?:ing)?|process(?:ing)?|access(?:ing)?|analy[sz](?:e|ing)|play|open|interpret)"
_REFUSAL = re.compile(
    rf"\bI\b[^.!?\n]{{0,80}}?{_CANNOT} (?:directly |actually |currently )?"
    rf"(?:{_USE}(?:,? (?:or )?{_USE}){{0,2}} {_WHICH}(?:{_AUDIO}{_PHRASE_END}|{_ANY_AUDIO})"
    rf"|listen(?: to (?:it|them))?{_PHRASE_END})"
    r"|\b(?:do(?:es)?(?: no|n')t|cannot) (?:\w+ )?(?:support|accept) audio\b"
    r"|\bI (?:do(?: no|n')t have|have no|lack) (?:any )?audio[ -](?:\w+ )?capabilit"
    rf"|\bI (?:do(?: no|n')t|did(?: no|n')t|have(?: no|n')t) (?:see|hear|receive|received|have access to) "
    rf"{_WHICH}(?:audio(?: {_FILES})?|files?){_PHRASE_END}"
    rf"|\b(?:no audio(?: {_FILES})? (?:was|were|is|has been|have been)|there(?: is|'s| was) no audio(?: {_FILES})?)"
    r" (?:provided|attached|included|uploaded|shared|received)\b"
    rf"|\byou (?:have(?: no|n')t|did(?: no|n')t|forgot to) (?:provide|attach|upload|share|include|sen)\w* "
    rf"{_WHICH}{_AUDIO}"
    rf"|\b(?:please|(?:could|can) you(?: please)?) (?:share|upload|provide|send|attach)(?: me)? {_WHICH}{_AUDIO}\b"
    rf"|\bI(?:'m| am)? {_CANNOT} (?:help|assist|comply) with (?:that|this)(?: request)?[.!]",
    re.IGNORECASE,
)
_QUOTING = re.compile(r"\b(?:lyrics?|chorus|refrain|hook|sings?|singer|vocalist)\b", re.IGNORECASE)
_QUOTED = re.compile(r'["“][^"“”]*(?:["”]|\Z)')


def refuses_to_hear(text: str) -> bool:
    """Return whether a reply opens by saying that the model cannot listen, or by asking for the audio.

    Such words do not count in quoted lyrics.
    """
    opening = text.strip().removeprefix('"')[:OPENING_CHARACTERS].replace("’", "'").replace("*", "")
    found = _REFUSAL.search(opening := _QUOTED.sub(" ", opening))
    return bool(found and not _QUOTING.search(opening, 0, found.start()))

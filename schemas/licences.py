"""This module gives each licence one spelling, in the style of Creative Commons: "CC BY-NC-SA 3.0"."""

import re
from functools import lru_cache

UNKNOWN, RESERVED = "unknown", "All rights reserved"
MAX_LENGTH = 300  # characters; a longer text is not the name of a licence
_URL = re.compile(
    r"creativecommons\.org/(licenses|publicdomain)/([a-z+_-]+)(?:/(\d\.\d))?(?:/([a-z]{2,3}|scotland)(?![a-z.]))?"
)
_ADDRESS = re.compile(r"\S*creativecommons\.org\S*")
_WORDS = {
    r"creative ?commons": "cc",
    r"attribution": "by",
    r"non? ?commercial": "nc",
    r"no ?deriv(ative works|atives?|s)": "nd",
    r"share ?alike": "sa",
    r"\b(licen[cs]ed under( an?| the)?|(public )?licen[cs]e|version|deed)\b": "",
    r"\b(international|unported|generic|universal|aka music sharing)\b": "",
    r"will not appear in vimeo music store": "",  # FMA adds this to some licences.
    r"\bv ?(?=\d)": "",
}
_TERMS = re.compile(r"(?:cc ?)?by((?: ?(?:nc|nd|sa))*)(?: ?([1-4](?:\.\d)?)(?: ([a-z ]+))?)?")
# These are the ports whose names, or whose codes at Creative Commons, are not those of a country.
_PORTS = {
    **dict.fromkeys(
        ("uk england", "uk england wales", "uk england and wales", "england wales", "united kingdom"), "UK"
    ),
    **dict.fromkeys(("uk scotland", "scotland"), "SCOTLAND"),
    **{
        "china mainland": "CN",
        "czech republic": "CZ",
        "korea": "KR",
        "hong kong": "HK",
        "macedonia": "MK",
        "usa": "US",
    },
}
_OTHERS = {
    r"(cc ?0|cc zero)( 1(\.0)?)?( public domain dedication)?": "CC0",
    r"(cc )?(public ?domain( mark)?|pdm?)( 1\.0)?": "Public domain",
    r"(art libre|free art|lal|fal)( 1\.\d)?|.*artlibre\.org.*": "Free Art License",
    r"(cc )?sampling ?(\+|plus)( 1\.0)?": "CC Sampling+",
    r"(cc )?nc sampling ?(\+|plus)( 1\.0)?": "CC NC-Sampling+",
    r"(gnu )?gpl ?([23](\.0)?\+?)?( or later| only)?": "GPL",
    r".*all rights reserved.*": RESERVED,
}


@lru_cache(maxsize=4096)
def normalised(text: str | None) -> str | None:
    """Return a licence's standard name, or None unless the text is one known licence. No version is guessed."""
    if not text or len(text) > MAX_LENGTH:
        return None
    if urls := set(_URL.findall(text.lower())):
        names = {_from_url(*parts) for parts in urls}
        words = _from_words(_ADDRESS.sub("", text.lower())) if _ADDRESS.search(text.lower()) else None
        name = names.pop() if len(names) == 1 else None
        return None if name and words and family(words) != family(name) else name
    if twice := re.fullmatch(r"(.+)\((.+)\)\W*", text.lower()):  # the full name, then the short one in brackets
        one, another = map(_from_words, twice.groups())
        if one and one == another:
            return one
    return _from_words(text.lower())


def family(licence: str) -> str:
    """Return a licence's name without its version and country."""
    return re.sub(r" \d\.\d.*", "", licence)


def address(licence: str) -> str | None:
    """Return the URL of a licence's page at Creative Commons, or None if its name identifies no such page."""
    if found := re.fullmatch(r"CC ([A-Z-]+) (\d\.\d)(?: ([A-Z]+))?", licence):
        return f"https://creativecommons.org/licenses/{'/'.join(filter(None, found.groups())).lower()}/"
    return "https://creativecommons.org/publicdomain/zero/1.0/" if licence == "CC0" else None


def allows_sharing(licence: str | None) -> bool:
    """Return whether a licence is known, and lets anyone share the unchanged work at least without payment."""
    return normalised(licence) not in (None, RESERVED)


def is_among(text: str | None, admitted: list[str]) -> bool:
    """Return whether a licence is one of those admitted. An admitted name without a version covers every version."""
    licence = normalised(text) or UNKNOWN
    patterns = (rf"{re.escape(name)}( \d\.\d)?( [A-Z]{{2,8}})?" for name in admitted)
    return any(re.fullmatch(pattern, licence) for pattern in patterns)


def _from_url(kind: str, terms: str, version: str, port: str) -> str | None:
    if kind == "publicdomain":
        return {"zero": "CC0", "mark": "Public domain"}.get(terms)
    return _from_words(f"{terms} {version} {port}")


def _from_words(text: str) -> str | None:
    words = re.sub(r"[^\w.+]+|_|\.(?![\da-z])", " ", text)
    for pattern, short in _WORDS.items():
        words = re.sub(pattern, short, words)
    words = " ".join(words.split())
    if not (found := _TERMS.fullmatch(words)):
        return next((name for pattern, name in _OTHERS.items() if re.fullmatch(pattern, words)), None)
    terms, version, place = [term for term in ("nc", "nd", "sa") if term in found[1]], found[2], found[3]
    is_code = place and len(place) <= 3 and place not in ("nc", "nd", "sa")
    port = place.upper() if is_code else place and _port(place)
    if (place and not port) or {"nd", "sa"} <= set(terms):
        return None
    return " ".join(filter(None, ["CC", "-".join(["by", *terms]).upper(), version and f"{float(version):.1f}", port]))


def _port(place: str) -> str | None:
    """Return the code of the country for whose law a licence was adapted, given its English name in lower case."""
    from babel import Locale

    countries = {name.lower(): code for code, name in Locale("en").territories.items() if code.isalpha()}
    return _PORTS.get(place) or countries.get(place)

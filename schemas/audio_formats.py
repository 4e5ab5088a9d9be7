"""This module lists the audio formats that mtqa reads, by the suffixes of their files and by FFmpeg's demuxers."""

# If a table's id fits several files, one with a suffix in this list is taken.
COMMON_SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a")
# Like the common ones, these are published in their own format.
COPIED_SUFFIXES = (".aac", ".aif", ".aifc", ".aiff", ".m4b", ".m4r", ".mka", ".mp4", ".w64", ".wave", ".weba", ".webm")
# These are published as FLAC, because few programs read them, or FFmpeg cannot write them.
CONVERTED_SUFFIXES = (
    *(".aa3", ".ac3", ".adx", ".amr", ".ape", ".asf", ".au", ".awb", ".bwf", ".caf", ".dff", ".dsf", ".dts", ".eac3"),
    *(".ec3", ".mlp", ".mp1", ".mp2", ".mpa", ".mpc", ".oma", ".qoa", ".ra", ".rf64", ".shn", ".snd", ".sph", ".spx"),
    *(".tak", ".thd", ".tta", ".voc", ".vqf", ".wma", ".wv", ".gsm", ".sbc", ".osq", ".rka", ".bonk"),
    *(".ircam", ".mpga", ".sox"),
)
SUFFIXES = (*COMMON_SUFFIXES, *COPIED_SUFFIXES, *CONVERTED_SUFFIXES)

LOSSLESS_DEMUXERS = ("ape", "mlp", "shn", "tak", "truehd", "tta", "wv")
# A file is opened as one of these or not at all: a playlist named .mp3 must not make FFmpeg open other files or URLs.
DEMUXERS = (
    *("wav", "w64", "aiff", "flac", "mp3", "ogg", "mov", "aac", "matroska", *LOSSLESS_DEMUXERS),
    *("ac3", "adx", "amr", "asf", "au", "caf", "dsf", "dts", "dtshd", "eac3", "iff", "ircam", "loas", "mpc", "mpc8"),
    *("nistsphere", "oma", "qoa", "rm", "sox", "voc", "vqf", "xwma", "avi", "flv", "mpeg", "mpegts"),
    *("bonk", "gsm", "nut", "osq", "rka", "sbc"),
)

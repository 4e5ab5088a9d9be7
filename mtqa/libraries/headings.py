"""This module lists the headings under which a manifest may have each field."""

from mtqa.libraries import labels

# If a table has several headings for one field, the first here is used. `description` and `text` are no captions: they
# often hold a blurb or lyrics, from which no true answer follows.
HEADINGS = {
    "path": "path file_path audio_path audio_filepath audio_file audio_filename relative_path full_path file_name "
    "file audio location wav mp3",
    "source_id": "id track_id song_id audio_id",
    "genre": "genre genres primary_genre main_genre top_genre genre_top genre_name",
    "artist": "artist artist_name artists performer creator author",
    "title": "title track_title track_name song_title song_name song name",
    "licence": "licence license licence_type license_type licence_name license_name licence_url license_url",
    "url": "url track_url source_url link",
    "caption": "caption captions audio_caption music_caption",
    "instruments": "instruments",
}
# These count only in a row that has no usual heading of their field, so that they change no row which has one.
RARE_PATHS = ("mp3_path", "wav_path", "flac_path", "ogg_path", "track_path", "song_path", "music_path", "audio_name")
RARE_IDS = ("ytid", "youtube_id")
START, END = "start_s", "end_s"  # of a clip, as MusicCaps names them

# These are the fields that --column can name.
BY_FIELD = {
    **{"id" if field == "source_id" else field: tuple(headings.split()) for field, headings in HEADINGS.items()},
    "start": (START,),
    "end": (END,),
    **labels.HEADINGS,
}

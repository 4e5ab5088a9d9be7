"""A checkpoint of the real Music Flamingo classes, with about 100,000 random weights."""

import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel

SPECIAL = ["<sound>", "<|sound_bos|>", "<|sound_eos|>", "<|im_start|>", "<|im_end|>"]
CHAT_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n"
    "{% for part in message.content if part.type == 'audio' %}<sound>{% endfor %}"
    "{% for part in message.content if part.type == 'text' %}{{ part.text }}{% endfor %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
SMALL = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "initializer_range": 0.2,
}


def byte_tokenizer(special):
    vocabulary = {token: number for number, token in enumerate(sorted(ByteLevel.alphabet()))}
    tokenizer = transformers.Qwen2Tokenizer(vocab=vocabulary, merges=[], eos_token="<|im_end|>")
    tokenizer.add_special_tokens({"additional_special_tokens": special})
    return tokenizer


def save(folder, family="MusicFlamingo", max_audio_len=90, seed=0):
    """`family` is "MusicFlamingo" or "AudioFlamingo3": NVIDIA has published one checkpoint of each."""
    tokenizer = byte_tokenizer(SPECIAL)
    sound, sound_start, sound_end, _, end = tokenizer.convert_tokens_to_ids(SPECIAL)
    features = transformers.WhisperFeatureExtractor(feature_size=128, return_attention_mask=True)
    processor = getattr(transformers, f"{family}Processor")
    processor(features, tokenizer, chat_template=CHAT_TEMPLATE, max_audio_len=max_audio_len).save_pretrained(folder)

    marks = {"audio_bos_token_id": sound_start, "audio_eos_token_id": sound_end} if family == "MusicFlamingo" else {}
    config = getattr(transformers, f"{family}Config")(
        audio_config={
            "model_type": "audioflamingo3_encoder",
            "num_mel_bins": 128,
            "max_source_positions": 1500,
            **SMALL,
        },
        text_config={"model_type": "qwen2", "num_key_value_heads": 1, "vocab_size": len(tokenizer), **SMALL},
        audio_token_id=sound,
        **marks,
    )
    torch.manual_seed(seed)
    model = getattr(transformers, f"{family}ForConditionalGeneration")(config)
    model.generation_config.update(eos_token_id=end, pad_token_id=tokenizer.pad_token_id)
    model.save_pretrained(folder)
    return folder

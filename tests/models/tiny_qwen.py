"""A checkpoint of the real Qwen2-Audio classes, with random weights."""

import torch
import transformers

from tests.models.tiny_flamingo import SMALL, byte_tokenizer

SPECIAL = ["<|AUDIO|>", "<|audio_bos|>", "<|audio_eos|>", "<|im_start|>", "<|im_end|>"]


def save(folder):
    tokenizer = byte_tokenizer(SPECIAL)
    audio, *_, end = tokenizer.convert_tokens_to_ids(SPECIAL)
    features = transformers.WhisperFeatureExtractor(feature_size=128, return_attention_mask=True)
    transformers.Qwen2AudioProcessor(features, tokenizer).save_pretrained(folder)
    config = transformers.Qwen2AudioConfig(
        audio_config={
            "model_type": "qwen2_audio_encoder",
            "num_mel_bins": 128,
            "d_model": 32,
            "encoder_layers": 1,
            "encoder_attention_heads": 2,
            "encoder_ffn_dim": 64,
            "initializer_range": 0.2,
        },
        text_config={"model_type": "qwen2", "num_key_value_heads": 1, "vocab_size": len(tokenizer), **SMALL},
        audio_token_index=audio,
    )
    torch.manual_seed(0)
    model = transformers.Qwen2AudioForConditionalGeneration(config)
    model.generation_config.update(eos_token_id=end, pad_token_id=tokenizer.pad_token_id)
    model.generation_config.suppress_tokens = tokenizer.encode("\n")  # or one caption is blank, and so fails
    model.save_pretrained(folder)
    return folder

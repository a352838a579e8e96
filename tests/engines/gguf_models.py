"""Writes transformers models as GGUF files, with the `gguf` package."""

import json

import gguf
import numpy as np

from tests import tokenizers


def write_gpt2(model, path):
    config = model.config
    writer = gguf.GGUFWriter(path, "gpt2")
    writer.add_context_length(config.n_positions)
    writer.add_embedding_length(config.n_embd)
    writer.add_feed_forward_length(4 * config.n_embd)
    writer.add_block_count(config.n_layer)
    writer.add_head_count(config.n_head)
    writer.add_layer_norm_eps(config.layer_norm_epsilon)
    source = json.loads(tokenizers.path("gpt2").read_text(encoding="utf-8"))["model"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(sorted(source["vocab"], key=source["vocab"].get))
    writer.add_token_types([gguf.TokenType.NORMAL] * 50256 + [gguf.TokenType.CONTROL])
    writer.add_token_merges(source["merges"])
    writer.add_bos_token_id(50256)
    writer.add_eos_token_id(50256)
    # GPT-2's layers keep their matrices the other way round.
    weights = {
        name: weight.T if ".h." in name else weight
        for name, weight in _weights(model).items()
        if name != "lm_head.weight"
    }
    return _finish(writer, gguf.MODEL_ARCH.GPT2, config.n_layer, weights, path)


def write_t5(model, path):
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    config = model.config
    writer = gguf.GGUFWriter(path, "t5")
    writer.add_context_length(1024)
    writer.add_embedding_length(config.d_model)
    writer.add_feed_forward_length(config.d_ff)
    writer.add_block_count(config.num_layers)
    writer.add_head_count(config.num_heads)
    writer.add_key_length(config.d_kv)
    writer.add_value_length(config.d_kv)
    writer.add_layer_norm_rms_eps(config.layer_norm_epsilon)
    writer.add_relative_attn_buckets_count(config.relative_attention_num_buckets)
    writer.add_decoder_start_token_id(config.decoder_start_token_id)
    source = ModelProto.FromString(tokenizers.path("t5-sentencepiece").read_bytes())
    padding = range(len(source.pieces), config.vocab_size)
    writer.add_tokenizer_model("t5")
    writer.add_token_list([each.piece for each in source.pieces] + [f"[PAD{at}]" for at in padding])
    writer.add_token_scores([each.score for each in source.pieces] + [-1e4] * len(padding))
    unused = [gguf.TokenType.UNUSED] * len(padding)
    writer.add_token_types([each.type for each in source.pieces] + unused)
    writer.add_precompiled_charsmap(source.normalizer_spec.precompiled_charsmap)
    writer.add_add_space_prefix(True)
    writer.add_remove_extra_whitespaces(True)
    writer.add_eos_token_id(1)
    writer.add_add_eos_token(True)
    weights = {name: each for name, each in _weights(model).items() if "embed_tokens" not in name}
    return _finish(writer, gguf.MODEL_ARCH.T5, config.num_layers, weights, path)


def _weights(model):
    return {name: weight.float().numpy() for name, weight in model.state_dict().items()}


def _finish(writer, architecture, layers, weights, path):
    names = gguf.get_tensor_name_map(architecture, layers)
    for name, weight in weights.items():
        writer.add_tensor(names.get_name(name, (".weight", ".bias")), np.ascontiguousarray(weight))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path

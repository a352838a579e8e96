"""Plug-ins for the `generate` of transformers."""

from tokenseam.integrations.transformers.processor import LogitsProcessor
from tokenseam.integrations.transformers.stopping import StoppingCriteria
from tokenseam.integrations.transformers.streamer import Streamer

__all__ = ["LogitsProcessor", "StoppingCriteria", "Streamer"]

"""From a `TokenizerSpec` to the bytes of a file: the closest that each format can say."""

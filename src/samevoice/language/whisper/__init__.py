"""OpenAI's whisper-tiny (Radford et al., 2022), as far as it is needed to tell the language."""

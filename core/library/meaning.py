"""How near articles are to a question in meaning, by a sentence model, where one has been downloaded."""

from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from core.library.articles import Article
from models.sentences import embedded


@lru_cache(maxsize=8)
def _is_there(name: str) -> bool:
    if not (find_spec("transformers") and find_spec("torch")):
        return False
    from huggingface_hub import try_to_load_from_cache

    if Path(name).is_dir():
        return (Path(name) / "model.safetensors").exists()
    return name.count("/") == 1 and isinstance(try_to_load_from_cache(name, "model.safetensors"), str)


def likeness(model: str, question: str, found: Sequence[Article]) -> Any:
    """The cosine to each article's nearest clause. All 0 without the model, which is never fetched from here."""
    if len(found) < 2 or not _is_there(model):
        return np.zeros(len(found))
    asked = embedded(model, question)
    return np.array([max(embedded(model, clause) @ asked for clause in article.clauses) for article in found])

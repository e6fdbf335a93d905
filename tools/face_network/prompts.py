"""What the teacher is asked about a face, and its text encoder's embeddings of those questions."""

from itertools import chain

import numpy as np

from affectfusion.model import siglip

# Each phrase is put into each template, and their embeddings are averaged.
TEMPLATES = ("a photo of a face with {}.", "a close-up of a person with {}.")
EMOTIONS = {
    "neutral": ["a neutral expression", "a calm expression", "a blank expression"],
    "happiness": ["a happy expression", "a smile", "a joyful expression"],
    "sadness": ["a sad expression", "a sorrowful expression", "a crying expression"],
    "anger": ["an angry expression", "a furious expression", "an enraged expression"],
    "fear": ["a fearful expression", "a scared expression", "a terrified expression"],
    "disgust": ["a disgusted expression", "an expression of disgust", "a grossed out expression"],
    "surprise": ["a surprised expression", "an astonished expression", "an amazed expression"],
}
_AT_REST = ["a relaxed face", "a neutral expression"]
# The action units about which the teacher's answers agree with CK+'s coders. Its answers about
# cheeks and tight or drooping lips do not. An answer is the similarity to the first phrases, less
# that to the second.
ACTION_UNITS = {
    "AU01": (["worried raised eyebrows", "raised inner eyebrows"], _AT_REST),
    "AU02": (["eyebrows raised high"], _AT_REST),
    "AU04": (["furrowed brows", "frowning eyebrows", "a frown between the eyebrows"], _AT_REST),
    "AU05": (["wide open eyes", "staring wide eyes", "bulging eyes"], _AT_REST),
    "AU07": (["squinting eyes", "narrowed eyes"], _AT_REST),
    "AU09": (["a wrinkled nose", "a scrunched up nose"], _AT_REST),
    "AU12": (["a smile", "a grin"], _AT_REST),
    "AU17": (
        ["a wrinkled chin", "a pouting lower lip", "a pout"],
        ["a relaxed face", "parted lips"],
    ),
}


def embed_prompts(work):
    """Return the (7, 768) embeddings of `EMOTIONS`, and the (8, 768) of `ACTION_UNITS`.

    The sentences' embeddings are kept in the folder `work`. Making them needs `transformers`.
    """
    path = work / "prompts.npz"
    if not path.exists():
        phrases = chain(*EMOTIONS.values(), *chain(*ACTION_UNITS.values()))
        sentences = sorted(set(_sentences(phrases)))
        np.savez(path, **dict(zip(sentences, _encode(sentences), strict=True)))
    embeddings = dict(np.load(path))

    def mean_embedding(phrases):
        return np.mean([embeddings[sentence] for sentence in _sentences(phrases)], axis=0)

    emotions = np.array([mean_embedding(phrases) for phrases in EMOTIONS.values()])
    units = [
        mean_embedding(shown) - mean_embedding(other) for shown, other in ACTION_UNITS.values()
    ]
    return emotions, np.array(units)


def _sentences(phrases):
    for phrase in phrases:
        yield from (template.format(phrase) for template in TEMPLATES)


def _encode(sentences):
    from transformers import AutoTokenizer, SiglipTextModel

    tokenizer = AutoTokenizer.from_pretrained(siglip.REPOSITORY, revision=siglip.REVISION)
    encoder = SiglipTextModel.from_pretrained(siglip.REPOSITORY, revision=siglip.REVISION)
    # The encoder was trained on sentences padded to this length, and reads the last token.
    tokens = tokenizer(sentences, padding="max_length", max_length=64, return_tensors="pt")
    embeddings = encoder.requires_grad_(False)(**tokens).pooler_output.numpy()
    return embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)

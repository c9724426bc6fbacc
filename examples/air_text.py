"""A text model in the manner of DeepSC, trained in simulation and then put on the air: python air_text.py

Each sentence is one call of its own length, and the decoder writes one word at a time.
"""

import random

import torch
from torch import nn

from semcom.torch import AirChannel

SUBJECTS = ["car", "bus", "truck", "cyclist", "tram", "van"]
ADJECTIVES = ["red", "slow", "small", "old", "noisy"]
VERBS = ["follows", "passes", "meets", "blocks"]
WORDS = ["<pad>", "<start>", "<end>", "the", "and", *SUBJECTS, *ADJECTIVES, *VERBS]
PAD, START, END = 0, 1, 2
WIDTH, MAX_WORDS = 32, 16
NOISE_STD = 0.3  # of each real value, whose power is 1: an Es/N0 of 10.5 dB


class Channels:
    def AWGN(self, signal, noise_std):
        return signal + noise_std * torch.randn_like(signal)


class DeepSC(nn.Module):
    """Each word goes in 4 complex symbols."""

    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(len(WORDS), WIDTH), nn.Embedding(MAX_WORDS, WIDTH)
        self.encoder = nn.TransformerEncoderLayer(WIDTH, 2, 64, dropout=0, batch_first=True)
        self.channel_encoder = nn.Linear(WIDTH, 8)
        self.channels = Channels()
        self.channel_decoder = nn.Sequential(nn.Linear(8, 64), nn.ReLU(), nn.Linear(64, WIDTH))
        self.decoder = nn.TransformerDecoderLayer(WIDTH, 2, 64, dropout=0, batch_first=True)
        self.dense = nn.Linear(WIDTH, len(WORDS))

    def placed(self, vectors):
        return vectors + self.places.weight[: vectors.shape[1]]

    def transmit(self, tokens):
        features = self.encoder(self.placed(self.words(tokens)), src_key_padding_mask=tokens == PAD)
        signal = self.channel_encoder(features)
        signal = signal / signal[tokens != PAD].square().mean().sqrt()
        return self.placed(self.channel_decoder(self.channels.AWGN(signal, NOISE_STD)))

    def next_words(self, written, memory, padding=None):
        causal = nn.Transformer.generate_square_subsequent_mask(written.shape[1])
        vectors = self.placed(self.words(written))
        return self.dense(self.decoder(vectors, memory, causal, memory_key_padding_mask=padding))

    def greedy_decode(self, tokens):
        memory, written = self.transmit(tokens[None]), [START]
        while written[-1] != END and len(written) < MAX_WORDS:
            written.append(int(self.next_words(torch.tensor([written]), memory)[0, -1].argmax()))
        return written


def draw_sentence():
    """Of 5 to 11 words, from a small grammar that stands in for a corpus."""

    def thing():
        return ["the", *random.sample(ADJECTIVES, random.randint(0, 1)), random.choice(SUBJECTS)]

    words = [*thing(), random.choice(VERBS), *thing()]
    if random.random() < 0.5:
        words += ["and", *thing()]
    return (START, *map(WORDS.index, words), END)


def train(model, sentences, steps):
    optimiser = torch.optim.Adam(model.parameters(), 0.005)
    for _ in range(steps):
        batch = [torch.tensor(sentence) for sentence in random.sample(sentences, 32)]
        tokens = nn.utils.rnn.pad_sequence(batch, batch_first=True)
        logits = model.next_words(tokens[:, :-1], model.transmit(tokens), tokens == PAD)
        loss = nn.functional.cross_entropy(logits.transpose(1, 2), tokens[:, 1:], ignore_index=PAD)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()


@torch.no_grad()
def evaluate(model, sentences, title):
    received = [tuple(model.greedy_decode(torch.tensor(sentence))) for sentence in sentences]
    right = sum(got == sent for got, sent in zip(received, sentences, strict=True))
    example = " ".join(WORDS[token] for token in received[0][1:-1])
    print(f'{title}: {right} of {len(sentences)} sentences right, such as "{example}"')


random.seed(0)
torch.manual_seed(0)
unseen = [draw_sentence() for _ in range(100)]
corpus = sorted({draw_sentence() for _ in range(5000)}.difference(unseen))
model = DeepSC()
train(model, corpus, steps=400)
evaluate(model.eval(), unseen, "Simulated")

with AirChannel() as model.channels:  # the one line
    evaluate(model, unseen, "On the air")

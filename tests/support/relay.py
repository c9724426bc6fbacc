"""A link between two sockets on loopback, with whatever a test does to its samples."""

import threading

import numpy as np
import zmq

from graphs import free_address


class Relay:
    """`ends` are the `to` and `source` of an `Air`.

    Noise is at `snr_db` for a burst at the default level. The samples in `blanked` become zeros, and then
    `distort` is applied.
    """

    def __init__(self, snr_db=None, blanked=range(0), distort=lambda samples: samples):
        self.snr_db, self.blanked, self.distort, self.position = snr_db, blanked, distort, 0
        self.rng, self.stopped = np.random.default_rng(1), threading.Event()
        self.context = zmq.Context()
        self.pull, self.push = self.context.socket(zmq.PULL), self.context.socket(zmq.PUSH)
        self.ends = free_address(), f"tcp://127.0.0.1:{self.push.bind_to_random_port('tcp://127.0.0.1')}"
        self.pull.connect(self.ends[0])
        self.thread = threading.Thread(target=self.run)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.stopped.set()
        self.thread.join()
        self.context.destroy(0)

    def run(self):
        while not self.stopped.is_set():
            if self.pull.poll(20) and (frame := self.pull.recv()):
                frame = self.changed(np.frombuffer(frame, np.complex64)).astype(np.complex64).tobytes()
                while not self.stopped.is_set():
                    if self.push.poll(20, zmq.POLLOUT):
                        self.push.send(frame)
                        break

    def changed(self, samples):
        places = self.position + np.arange(len(samples))
        self.position += len(samples)
        blank = (self.blanked.start <= places) & (places < self.blanked.stop)
        samples = self.distort(np.where(blank, 0, samples))
        if self.snr_db is None:
            return samples
        return samples + 10 ** ((-14 - self.snr_db) / 20) * self.rng.standard_normal(2 * len(samples)).view(
            complex
        )

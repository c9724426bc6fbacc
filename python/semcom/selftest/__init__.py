"""A bench's self-test: it finds two radios' gains, sends each waveform, and keeps what arrived."""

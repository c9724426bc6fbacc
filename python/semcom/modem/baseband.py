"""The levels and the fields that all waveforms share, and the pulse of the burst waveform and the stream."""

# Of those two waveforms alone. Code outside `modem` asks a `Waveform` for these.
SAMPLES_PER_SYMBOL = 2
ROLL_OFF = 0.35
OCCUPANCY = (1 + ROLL_OFF) / SAMPLES_PER_SYMBOL
MAX_PAYLOAD_SYMBOLS = 32768

DEFAULT_SAMPLE_RATE_HZ = 1e6
DEFAULT_LEVEL_DBFS = -14.0  # leaves room for symbols of three times the mean amplitude
MAX_PEAK = 0.95  # a frame that would peak above this goes out lower as a whole
SILENCE_DBFS = -200.0  # stands for a floor that cannot be measured: exact zeros, or not a number
SENDER_BITS, COUNT_BITS, FINGERPRINT_BITS = 16, 24, 20  # a synchroniser follows the count through its wrap

"""GNU Radio blocks: thin shells over `modem`, `link` and `recording`. `gnuradio.semcom` names the public ones."""

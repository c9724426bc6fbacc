"""GNU Radio blocks: thin shells over the other packages. `gnuradio.semcom` names the public ones."""

"""The rivals of a learned code: a source coder, then a channel code, then QAM; and a linear analog code."""

"""Loads Mitsuba and Sionna RT on the CPU. Import them from here: Dr.Jit picks its LLVM on import."""

import os

from semcom_street import llvm

os.environ[llvm.VARIABLE] = str(llvm.find())

import drjit as dr
import mitsuba as mi

# The cameras use Sionna's variant too, since each switch of variants takes longer than a picture.
mi.set_variant("llvm_ad_mono_polarized")
# Episodes run side by side, and one thread adds numbers up in one order.
dr.set_thread_count(1)

import sionna.rt as rt  # noqa: E402

__all__ = ["dr", "mi", "rt"]

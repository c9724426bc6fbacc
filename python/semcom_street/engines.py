"""Loads Mitsuba and Sionna RT on the CPU. Import them from here, since Dr.Jit picks its LLVM on first import."""

import os

from semcom_street import llvm

os.environ[llvm.VARIABLE] = str(llvm.find())

import drjit as dr
import mitsuba as mi

RADIO_VARIANT = "llvm_ad_mono_polarized"
CAMERA_VARIANT = "llvm_ad_rgb"

mi.set_variant(RADIO_VARIANT)
# Episodes run side by side, and one thread adds numbers up in one order.
dr.set_thread_count(1)

import sionna.rt as rt  # noqa: E402

__all__ = ["CAMERA_VARIANT", "RADIO_VARIANT", "dr", "mi", "rt"]
